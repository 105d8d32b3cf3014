set(protector -fstack-protector)
add_target_program(programs/bug_zoo.c FLAGS ${protector})
add_target_program(programs/bug_zoo.c NAME bug_zoo_static FLAGS ${protector} -static)
add_target_program(programs/bug_zoo.c NAME bug_zoo_no_plt FLAGS ${protector} -fno-plt -fno-pie -no-pie)

# With symbols and source lines.
add_executable(named_bugs programs/named_bugs.cpp)
target_compile_options(named_bugs PRIVATE -O1 -g -Wall -Wextra -Werror)
set_target_properties(named_bugs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/programs)

add_test_program(replay_tests engine perf_test.cpp record_test.cpp replay_test.cpp triage_test.cpp
                 ../packets/random_walk.cpp)
