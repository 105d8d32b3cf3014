add_component(crash
    SOURCES call_stack.cpp
            code_guide.cpp
            crash_group.cpp
            error_tail.cpp
            examiner.cpp
            hang_loop.cpp
            input_sequence.cpp
            instruction.cpp
            memory_verdict.cpp
            panic_site.cpp
            portable_record.cpp
            run_recorder.cpp
            sameness.cpp
            shrinker.cpp
            thread_stacks.cpp
            verdict.cpp
    USES abi edit store)
