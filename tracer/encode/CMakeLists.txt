add_component(encode IN_TARGET
    SOURCES packet_forms.cpp packet_writer.cpp)
