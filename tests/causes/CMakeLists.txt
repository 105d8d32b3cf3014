# Each at both levels: stripped and static, stripped and dynamic.
foreach(level O0 O2)
    foreach(source planted.c planted_exceptions.cpp)
        get_filename_component(name ${source} NAME_WE)
        add_target_program(programs/${source} NAME ${name}_${level} FLAGS -${level} -pthread)
        add_target_program(programs/${source} NAME ${name}_${level}_static
                           FLAGS -${level} -pthread -static)
    endforeach()
endforeach()
add_target_program(programs/planted.c NAME planted_named SYMBOLS FLAGS -g -pthread)
add_target_program(programs/greeter.c SYMBOLS FLAGS -g)
add_target_program(programs/stepped.c SYMBOLS FLAGS -g -static)
foreach(release 1 2)
    add_target_program(programs/patched.c NAME patched_${release} FLAGS -DRELEASE=${release})
    add_target_program(programs/patched.c NAME patched_named_${release} SYMBOLS
                       FLAGS -DRELEASE=${release})
endforeach()

add_test_program(cause_tests tracer cause_test.cpp debug_test.cpp fix_test.cpp groups_test.cpp)
add_test_program(report_tests engine report_test.cpp)

add_test(NAME CrashPage COMMAND node --test ${CMAKE_CURRENT_SOURCE_DIR}/page_test.js)
set_tests_properties(CrashPage PROPERTIES LABELS page TIMEOUT 300 ENVIRONMENT
    "BRANCHFUZZ_BUILD=${CMAKE_BINARY_DIR};XDG_STATE_HOME=${CMAKE_BINARY_DIR}/state")
