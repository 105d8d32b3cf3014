add_component(model
    SOURCES kinds.cpp outcome.cpp tracer.cpp
    USES abi base)
