add_component(mutate
    SOURCES byte_mutator.cpp
            checksums.cpp
            dictionary.cpp
            grammar/grammar.cpp
            grammar/grammar_file.cpp
            grammar/grammar_mutator.cpp
            grammar/tree_parser.cpp
            length_finder.cpp
            library/library_mutator.cpp
            library/protocol.cpp
            look_ups.cpp
            messages/in_message.cpp
            messages/sequence_mutator.cpp
            messages/words.cpp
            module_strings.cpp
            record_mutator.cpp
            replacements.cpp
            sum_finder.cpp
            table_searches.cpp
            text_mutator.cpp
            text_pieces.cpp
            tokens.cpp
            unicode_mutator.cpp
    USES edit image process
    LIBRARIES nlohmann_json::nlohmann_json)

add_executable(branchfuzz-mutator
    library/afl_adapter.cpp library/helper_main.cpp library/libfuzzer.cpp
    library/libfuzzer_adapter.cpp library/protocol.cpp)
target_link_libraries(branchfuzz-mutator PRIVATE branchfuzz_base ${LIBFUZZER_LIBRARY})
target_link_options(branchfuzz-mutator PRIVATE LINKER:--export-dynamic-symbol=LLVMFuzzerMutate)
target_precompile_headers(branchfuzz-mutator REUSE_FROM engine_headers)
compile_as_one(branchfuzz-mutator)
set_target_properties(branchfuzz-mutator PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
