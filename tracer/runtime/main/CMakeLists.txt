add_component(main IN_TARGET
    SOURCES argument_survey.cpp fork_server.cpp guest_stack.cpp instructions.cpp
            interrupted_runtime.cpp loader.cpp
            native/code_teller.cpp native/door.cpp native/native_cpu.cpp native/native_signals.cpp
            native/stack_watch.cpp packet_stream.cpp prefix_planner.cpp program_record.cpp
            program_starter.cpp recorded_cpu.cpp run_supervisor.cpp signal_handler.cpp start_up.cpp takeover.cpp
            target_output.cpp translated_cpu.cpp vdso.cpp
    USES feed check journal)
compile_as_one(branchfuzz_main)

# Each library that the runtime maps makes every fork slower, and lazy binding would run the dynamic
# loader on the guest's threads.
add_executable(branchfuzz-runtime main.cpp)
target_link_libraries(branchfuzz-runtime PRIVATE branchfuzz_main branchfuzz_in_target)
target_link_options(branchfuzz-runtime PRIVATE
    -static-libstdc++ -static-libgcc LINKER:-z,now,-z,noseparate-code,--as-needed)
set_target_properties(branchfuzz-runtime PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
