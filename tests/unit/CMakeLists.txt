add_test_program(unit_tests engine assembler_test.cpp capture_test.cpp cores_test.cpp
                 engine_test.cpp grammar_test.cpp mutator_test.cpp parsers_test.cpp
                 translator_test.cpp ${PROJECT_SOURCE_DIR}/engine/cli/quantities.cpp
                 PARTS branchfuzz_capture branchfuzz_fuzz branchfuzz_translate)
