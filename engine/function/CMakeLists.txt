add_component(function
    SOURCES argument_use.cpp function_finder.cpp share_counter.cpp
    USES crash sources)
