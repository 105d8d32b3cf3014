add_component(check IN_TARGET
    SOURCES allocator_calls.cpp checker.cpp heap.cpp inspector.cpp propagation.cpp reporter.cpp
            routine_probe.cpp routines.cpp shades.cpp system_calls.cpp taints.cpp
    USES kernel translate)
compile_as_one(branchfuzz_check)
