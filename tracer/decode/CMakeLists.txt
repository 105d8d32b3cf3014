add_component(decode
    SOURCES bts_decoder.cpp
            code_layout.cpp
            cpu_model.cpp
            edge_tally.cpp
            flow_graph.cpp
            libipt_image.cpp
            note_removal.cpp
            packet_dates.cpp
            parallel_counter.cpp
            perf/address_spaces.cpp
            perf/buffer_reader.cpp
            perf/kernel_record.cpp
            perf/record_reader.cpp
            perf/record_unpacker.cpp
            perf/recording_index.cpp
            perf/trace_file.cpp
            piece_counter.cpp
            pt_clock.cpp
            pt_decoder.cpp
            pt_history.cpp
            pt_packet.cpp
            pt_splicer.cpp
            pt_walker.cpp
            step_counts.cpp
    USES image
    LIBRARIES ${IPT_LIBRARY} ${ZSTD_LIBRARY} TBB::tbb)
