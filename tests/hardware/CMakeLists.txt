add_target_program(programs/family.c FLAGS -pthread)
add_target_program(programs/family.c NAME family_harness SHARED FLAGS -pthread)

add_library(simulated_pmu STATIC code_kinds.cpp simulated_pmu.cpp simulated_rings.cpp
                                 stepped_core.cpp stepped_task.cpp trace_unit.cpp twin_core.cpp)
target_link_libraries(simulated_pmu PUBLIC branchfuzz_cli)
target_precompile_headers(simulated_pmu REUSE_FROM engine_headers)
compile_as_one(simulated_pmu)

add_executable(branchfuzz-simulated simulated_main.cpp)
target_link_libraries(branchfuzz-simulated PRIVATE simulated_pmu)

add_test_program(hardware_tests tracer campaign_test.cpp conformance_test.cpp door_packets_test.cpp door_test.cpp
                 fault_test.cpp locked_memory_test.cpp real_kernel_test.cpp)
target_link_libraries(hardware_tests PRIVATE simulated_pmu)
add_dependencies(hardware_tests branchfuzz-simulated family family_harness older_kernel branches_pie
                 branches_static)
