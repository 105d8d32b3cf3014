add_component(decode
    SOURCES flow_graph.cpp libipt_image.cpp pt_counter.cpp pt_history.cpp pt_packet.cpp
    USES image
    LIBRARIES ${IPT_LIBRARY})
