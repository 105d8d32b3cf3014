add_target_program(random_calls/main.c NAME random_calls)
target_sources(random_calls PRIVATE random_calls/making.c random_calls/transfers.c
                                    random_calls/waiting.c random_calls/settings.c)

add_test_program(kernel_tests tracer descriptors_test.cpp)
