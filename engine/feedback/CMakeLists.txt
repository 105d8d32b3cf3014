add_component(feedback
    SOURCES bitmap_reader.cpp coverage_map.cpp novelty.cpp profile.cpp
    USES model)
