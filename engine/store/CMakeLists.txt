add_component(store
    SOURCES campaign_folder.cpp
            campaign_record.cpp
            crash_inputs.cpp
            crash_record.cpp
            group_index.cpp
            inbox.cpp
            input_files.cpp
            instances.cpp
            own_targets.cpp
            perf_data_writer.cpp
            plot_data.cpp
            record_code.cpp
            record_player.cpp
            record_section.cpp
            record_summary.cpp
            recorded_target.cpp
            report_files.cpp
            shelf.cpp
            spool.cpp
            stats.cpp
            stored_trace.cpp
            trace_piece.cpp
    USES decode encode
    LIBRARIES nlohmann_json::nlohmann_json ${ZSTD_LIBRARY})
