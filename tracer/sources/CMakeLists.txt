add_component(sources
    SOURCES channel_modules.cpp counter_reader.cpp local_tracer.cpp packet_reader.cpp recording.cpp
    USES decode process)
