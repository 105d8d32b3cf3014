add_component(sources
    SOURCES channel_modules.cpp
            counter_reader.cpp
            gap_report.cpp
            local_tracer.cpp
            packet_reader.cpp
            recorded_code.cpp
            recording.cpp
            run_decoder.cpp
            vdso.cpp
    USES decode process)
