# Each CASE of a source becomes two stripped programs in programs/memory: TITLE.NAME, and the same
# linked statically.
add_custom_target(memory_cases)
foreach(source correct.c correct.objects.cpp double_free.c heap_overflow.c heap_overflow.objects.cpp
               heap_underflow.c invalid_free.c mismatched_free.cpp negative_size.c overlapping_copy.c
               uninitialised_memory.c use_after_free.c use_after_free.objects.cpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS programs/${source})
    add_library(${source} OBJECT programs/${source})
    target_compile_definitions(${source} PRIVATE _GNU_SOURCE=1)
    target_compile_options(${source} PRIVATE -O2 -Wall -Wextra -Werror -ffunction-sections)
    get_filename_component(title ${source} NAME_WE)
    file(READ programs/${source} text)
    string(REGEX MATCHALL "\nCASE\\([a-z_]+" heads "${text}")
    list(TRANSFORM heads REPLACE ".*\\(" "")
    foreach(name ${heads})
        foreach(link IN ITEMS "" -static)
            set(program ${title}.${name}${link})
            add_executable(${program} $<TARGET_OBJECTS:${source}>)
            target_link_options(${program} PRIVATE -s ${link}
                                LINKER:--gc-sections,--defsym=main=case_${name})
            set_target_properties(${program} PROPERTIES
                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs/memory)
            add_dependencies(memory_cases ${program})
        endforeach()
    endforeach()
endforeach()

add_target_program(programs/careless.c SYMBOLS)
add_target_program(programs/own_malloc.c FLAGS -fno-builtin -rdynamic)

add_test_program(memory_tests tracer cases_test.cpp findings_test.cpp taints_test.cpp)
