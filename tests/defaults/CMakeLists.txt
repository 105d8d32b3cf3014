add_target_program(programs/hazards.c)
add_target_program(programs/hazards.c NAME hazards_sanitized FLAGS -fsanitize=address)
add_target_program(programs/deep_plugin.c SHARED)
add_target_program(programs/nosy_harness.c SHARED)
add_target_program(programs/nosy_harness.c NAME unloadable_harness SHARED FLAGS -DUNLOADABLE)
add_target_program(programs/older_kernel.c LIBRARIES seccomp)
add_target_program(programs/throwing_handler.cpp FLAGS -fnon-call-exceptions)

add_test_program(default_tests engine containment_test.cpp files_test.cpp findings_test.cpp
                 recall_test.cpp stalls_test.cpp)
