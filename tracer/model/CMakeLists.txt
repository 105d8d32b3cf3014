add_component(model
    SOURCES outcome.cpp tracer.cpp
    USES base)
