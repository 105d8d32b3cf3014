find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Beside bin/, so that the tests find the helper programs as branchfuzz does.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

add_library(test_support STATIC support/memcheck.cpp support/paths.cpp support/process.cpp
            support/tracing.cpp)
target_link_libraries(test_support PUBLIC branchfuzz_sources branchfuzz_store)
target_compile_definitions(test_support PUBLIC
    BRANCHFUZZ_SOURCE_DIR="${PROJECT_SOURCE_DIR}" BRANCHFUZZ_BINARY_DIR="${CMAKE_BINARY_DIR}")
add_dependencies(test_support branchfuzz-probe branchfuzz-runtime branchfuzz-warden tagfile)
target_precompile_headers(test_support REUSE_FROM engine_headers)
compile_as_one(test_support)

# For the tests that use the command line, or any part of the engine.
add_library(whole_engine INTERFACE)
target_link_libraries(whole_engine INTERFACE branchfuzz_cli)
add_dependencies(whole_engine branchfuzz)

# Optimising tests only makes them slow to build.
add_library(test_options INTERFACE)
target_link_libraries(test_options INTERFACE branchfuzz_sanitizers fmt::fmt GTest::gmock_main
                      rapidcheck)
target_compile_options(test_options INTERFACE -O0)
add_precompiled_headers(test_headers HEADERS ${BRANCHFUZZ_USUAL_HEADERS} <gmock/gmock.h>
                        <rapidcheck.h> LIBRARIES test_options)

# A program or library for the tests to run, in programs/. It is stripped unless SYMBOLS.
# add_target_program(SOURCE [NAME name] [SHARED] [SYMBOLS] [FLAGS flag...] [LIBRARIES library...])
function(add_target_program source)
    cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED;SYMBOLS" NAME "FLAGS;LIBRARIES")
    if(NOT arg_NAME)
        get_filename_component(arg_NAME ${source} NAME_WE)
    endif()
    if(arg_SHARED)
        add_library(${arg_NAME} SHARED ${source})
    else()
        add_executable(${arg_NAME} ${source})
    endif()
    target_include_directories(${arg_NAME} PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(${arg_NAME} PRIVATE _GNU_SOURCE=1)
    target_compile_options(${arg_NAME} PRIVATE -O2 -Wall -Wextra -Werror ${arg_FLAGS})
    target_link_options(${arg_NAME} PRIVATE $<$<NOT:$<BOOL:${arg_SYMBOLS}>>:-s> ${arg_FLAGS})
    target_link_libraries(${arg_NAME} PRIVATE ${arg_LIBRARIES})
    set_target_properties(${arg_NAME} PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)
    if(NOT arg_FLAGS MATCHES "-static")
        set_target_properties(${arg_NAME} PROPERTIES
            BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    endif()
endfunction()

# The tests with the label `engine` run under the sanitizers too. With PARTS, only those libraries
# are built for it, and not the whole engine.
# add_test_program(NAME LABEL source... [PARTS library...])
function(add_test_program name label)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" PARTS)
    if(NOT arg_PARTS)
        set(arg_PARTS whole_engine)
    endif()
    add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE ${arg_PARTS} test_support test_options)
    target_precompile_headers(${name} REUSE_FROM test_headers)
    compile_as_one(${name})
    if(BRANCHFUZZ_SANITIZE AND NOT label STREQUAL engine)
        set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                         PROPERTIES LABELS ${label} TIMEOUT 300
                                    ENVIRONMENT XDG_STATE_HOME=${CMAKE_BINARY_DIR}/state)
endfunction()

foreach(folder behaviours bench campaigns causes coverage defaults fuzzers hardware kernel memory operation
               oracle packets puzzles replay servers unit windows)
    add_subdirectory(${folder})
endforeach()
