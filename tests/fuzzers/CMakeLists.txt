# Built only by scripts/fuzz-readers.sh. See fuzzer.h.
add_custom_target(fuzzers)

add_library(fuzzer_support OBJECT EXCLUDE_FROM_ALL fuzzer.cpp ../packets/packed_records.cpp
            ../packets/random_walk.cpp)
target_link_libraries(fuzzer_support PUBLIC branchfuzz_decode branchfuzz_encode)
target_compile_definitions(fuzzer_support PUBLIC BRANCHFUZZ_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# add_fuzzer(NAME [library...]), from NAME.cpp
function(add_fuzzer name)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
    target_link_libraries(fuzz_${name} PRIVATE fuzzer_support ${ARGN})
    if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE ${LIBFUZZER_WITH_MAIN})
    endif()
    target_precompile_headers(fuzz_${name} REUSE_FROM engine_headers)
    set_target_properties(fuzz_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/fuzzers)
    add_dependencies(fuzzers fuzz_${name})
endfunction()

add_fuzzer(bts)
add_fuzzer(capture branchfuzz_capture)
add_fuzzer(crash_record branchfuzz_replay)
add_fuzzer(elf)
add_fuzzer(perf_data branchfuzz_sources branchfuzz_store)
add_fuzzer(pt)
add_fuzzer(recovery)
add_fuzzer(agent_protocol branchfuzz_sources)
add_fuzzer(driver_requests native_model)
add_fuzzer(pe branchfuzz_sources)
