add_component(capture
    SOURCES capture.cpp flows.cpp packet.cpp
    USES edit
    LIBRARIES ${PCAP_LIBRARY} ZLIB::ZLIB)
