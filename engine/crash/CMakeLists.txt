add_component(crash
    SOURCES call_stack.cpp
            code_guide.cpp
            crash_group.cpp
            culprit.cpp
            error_tail.cpp
            examiner.cpp
            failure_helpers.cpp
            failure_words.cpp
            first_throw.cpp
            function_graph.cpp
            hang_loop.cpp
            input_sequence.cpp
            instruction.cpp
            instruction_walker.cpp
            likeness.cpp
            memory_verdict.cpp
            own_place.cpp
            portable_record.cpp
            run_recorder.cpp
            runtime_code.cpp
            sameness.cpp
            shrinker.cpp
            thread_stacks.cpp
            verdict.cpp
    USES abi edit store)
