add_component(base
    SOURCES cores.cpp descendants.cpp error_stream.cpp file_watch.cpp files.cpp interrupt.cpp
            log.cpp numbers.cpp progress_bar.cpp shared_memory.cpp spawn.cpp text.cpp text_table.cpp
    LIBRARIES fmt::fmt Threads::Threads ${UNISTRING_LIBRARY})
