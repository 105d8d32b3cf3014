add_component(mutate
    SOURCES dictionary.cpp libfuzzer.cpp mutator.cpp
    USES image
    LIBRARIES ${LIBFUZZER_LIBRARY})
