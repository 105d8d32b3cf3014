file(GLOB libraries CONFIGURE_DEPENDS libraries/*.c)
foreach(source ${libraries})
    add_target_program(${source} SHARED)
endforeach()

# A program's `// build:` and `// library:` lines say how it is built.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source ${programs})
    file(STRINGS ${source} flags REGEX "^// build: ")
    file(STRINGS ${source} library REGEX "^// library: ")
    string(REPLACE "// build: " "" flags "${flags}")
    string(REPLACE "// library: " "" library "${library}")
    separate_arguments(flags)
    add_target_program(${source} FLAGS ${flags} LIBRARIES ${library})
endforeach()

add_test_program(behaviour_tests tracer behaviour_test.cpp)
target_link_libraries(behaviour_tests PRIVATE simulated_pmu)
