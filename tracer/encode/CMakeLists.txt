add_component(encode IN_TARGET
    SOURCES note_forms.cpp packet_forms.cpp packet_writer.cpp)
