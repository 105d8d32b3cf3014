add_component(mutate
    SOURCES checksums.cpp
            custom_mutator.cpp
            dictionary.cpp
            libfuzzer.cpp
            module_strings.cpp
            mutator.cpp
            replacements.cpp
    USES image process
    LIBRARIES ${LIBFUZZER_LIBRARY})

add_executable(branchfuzz-mutator mutator_main.cpp)
target_link_libraries(branchfuzz-mutator PRIVATE branchfuzz_mutate)
target_link_options(branchfuzz-mutator PRIVATE LINKER:--export-dynamic-symbol=LLVMFuzzerMutate)
set_target_properties(branchfuzz-mutator PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
