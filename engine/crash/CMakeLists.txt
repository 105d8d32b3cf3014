add_component(crash
    SOURCES call_stack.cpp crash_group.cpp examiner.cpp
    USES store)
