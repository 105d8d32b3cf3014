add_target_program(programs/family.c FLAGS -pthread)

add_library(simulated_pmu STATIC simulated_core.cpp simulated_pmu.cpp simulated_rings.cpp)
target_link_libraries(simulated_pmu PUBLIC branchfuzz_cli)
target_precompile_headers(simulated_pmu REUSE_FROM engine_headers)
compile_as_one(simulated_pmu)

add_executable(branchfuzz-simulated simulated_main.cpp)
target_link_libraries(branchfuzz-simulated PRIVATE simulated_pmu)

add_test_program(hardware_tests tracer
                 campaign_test.cpp conformance_test.cpp fault_test.cpp real_kernel_test.cpp)
target_link_libraries(hardware_tests PRIVATE simulated_pmu)
add_dependencies(hardware_tests branchfuzz-simulated family branches_pie branches_static)
