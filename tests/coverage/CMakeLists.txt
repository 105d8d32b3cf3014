add_target_program(programs/sample.cpp SYMBOLS FLAGS -g -fno-pie -no-pie)
add_target_program(programs/sample.cpp NAME sample_plain SYMBOLS FLAGS -g -O0)
add_target_program(programs/sample.cpp NAME sample_gcov FLAGS --coverage -O0)

add_target_program(programs/looker.c)
add_test_program(question_tests engine baseline_test.cpp cache_test.cpp second_question_test.cpp)
add_target_program(programs/blockers.c SYMBOLS FLAGS -fno-builtin-strcmp)
add_target_program(programs/blockers.c NAME blockers_plain SYMBOLS FLAGS -O0 -fno-pie -no-pie)
add_target_program(programs/entries.c SYMBOLS FLAGS -g)

# Large programs to recover, made of Debian's static libraries, which are built with -O2.
add_target_program(programs/empty.c NAME large_c SYMBOLS
                   LIBRARIES $<LINK_LIBRARY:WHOLE_ARCHIVE,libsqlite3.a> m)
add_target_program(programs/empty.c NAME large_cpp SYMBOLS
                   LIBRARIES $<LINK_LIBRARY:WHOLE_ARCHIVE,libgmock.a,libgtest.a,libstdc++.a> m)

add_test_program(coverage_tests engine blockers_test.cpp calls_test.cpp cov_test.cpp parts_test.cpp peers_test.cpp)

# Two builds of one library, which the page's test gives one name.
add_target_program(programs/twin.cpp NAME twin_one SHARED SYMBOLS FLAGS -DTWIN=0x1111)
add_target_program(programs/twin.cpp NAME twin_two SHARED SYMBOLS FLAGS -DTWIN=0x2222)
add_test(NAME CoveragePage COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page/page_test.js)
set_tests_properties(CoveragePage PROPERTIES
    LABELS page TIMEOUT 300
    ENVIRONMENT "BRANCHFUZZ_BUILD=${CMAKE_BINARY_DIR};XDG_CACHE_HOME=${CMAKE_BINARY_DIR}/cache")
