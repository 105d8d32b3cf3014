add_component(check IN_TARGET
    SOURCES allocator_calls.cpp call_signatures.cpp checker.cpp heap.cpp inspector.cpp
            propagation.cpp reporter.cpp routine_probe.cpp routines.cpp shades.cpp system_calls.cpp
            taints.cpp vast_blocks.cpp vector_flow.cpp
    USES kernel translate)
compile_as_one(branchfuzz_check)
