add_component(base
    SOURCES cores.cpp files.cpp interrupt.cpp log.cpp shared_memory.cpp spawn.cpp text.cpp
    LIBRARIES fmt::fmt Threads::Threads)
