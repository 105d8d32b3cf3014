add_component(runtime IN_TARGET
    SOURCES dispatcher.cpp guest/clock.cpp guest/entropy.cpp guest/file_dates.cpp
            guest/memory_calls.cpp
            guest/path_calls.cpp guest/process_calls.cpp guest/signal_capture.cpp
            guest/signal_delivery.cpp guest/syscalls.cpp guest/vdso.cpp packet_stream.cpp
            runtime.cpp snapshot/call_effects.cpp snapshot/descriptors.cpp snapshot/mappings.cpp
            snapshot/pages.cpp snapshot/snapshot.cpp snapshot/start_up.cpp
            start/executable.cpp start/fork_server.cpp start/loader.cpp start/main_thread_id.cpp
            switch.S thread.cpp
            translate/assembler.cpp translate/block_builder.cpp translate/cache_memory.cpp
            translate/change_check.cpp translate/code_cache.cpp translate/code_reader.cpp
            translate/instruction.cpp translate/linker.cpp translate/mapping_query.cpp
            translate/own_exits.cpp
            translate/probes/branch_logger.cpp translate/probes/compares.cpp
            translate/probes/countdown.cpp translate/probes/counters.cpp
            translate/probes/edge_counts.cpp translate/probes/probe_list.cpp
            translate/region_map.cpp translate/saved_cache.cpp translate/sealed_code.cpp
            translate/translator.cpp translate/warm_up.cpp
    USES serve encode
    LIBRARIES ${ZYDIS_LIBRARY})

# Each library that the runtime maps makes every fork slower, and lazy binding would run the dynamic
# loader on the guest's threads.
add_executable(branchfuzz-runtime start/main.cpp)
target_link_libraries(branchfuzz-runtime PRIVATE branchfuzz_runtime branchfuzz_in_target)
target_link_options(branchfuzz-runtime PRIVATE
    -static-libstdc++ -static-libgcc LINKER:-z,now,-z,noseparate-code,--as-needed)
set_target_properties(branchfuzz-runtime PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
