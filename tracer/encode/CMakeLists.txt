add_component(encode IN_TARGET
    SOURCES packet_writer.cpp)
