add_target_program(programs/spoiler.c)
add_target_program(programs/input_loader.c)
add_target_program(programs/late_socket_user.c)
add_target_program(programs/planted_bugs.c FLAGS -fno-stack-protector)
add_target_program(programs/planted_bugs.c NAME planted_bugs_static FLAGS -static)
add_target_program(programs/plugin_host.c)
add_target_program(programs/puppet.c)
add_target_program(programs/racer.c)
add_target_program(programs/sleeper.c)
add_target_program(programs/two_inputs.c)
add_target_program(programs/maze.c SYMBOLS)
add_target_program(programs/sealed_word.c)
add_target_program(programs/afl_mutator.c SHARED)
add_target_program(programs/mutating_harness.c SHARED)
add_target_program(programs/stateful_harness.c SHARED)

add_test_program(campaign_tests engine applications_test.cpp bad_input_test.cpp fuzz_test.cpp
                 harness_test.cpp investigator_test.cpp process_test.cpp schedules_test.cpp
                 search_test.cpp slow_target_test.cpp target_test.cpp)
