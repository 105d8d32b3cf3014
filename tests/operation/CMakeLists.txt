add_target_program(programs/findings.c SYMBOLS FLAGS -g)
add_target_program(programs/locks.c)
add_test_program(operation_tests engine resume_test.cpp status_test.cpp sync_test.cpp)

add_test(NAME StatusPage COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/status_page_test.js)
set_tests_properties(StatusPage PROPERTIES
    LABELS page TIMEOUT 300 ENVIRONMENT BRANCHFUZZ_BUILD=${CMAKE_BINARY_DIR})

# These take the build folder, and exit with 77 if they cannot run here.
foreach(name cluster completion install)
    add_test(NAME ${name}_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${CMAKE_BINARY_DIR})
    set_tests_properties(${name}_test PROPERTIES LABELS operation TIMEOUT 600 SKIP_RETURN_CODE 77)
endforeach()
