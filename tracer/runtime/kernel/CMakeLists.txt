add_component(kernel IN_TARGET
    SOURCES call_table.cpp descriptors/buffers.cpp descriptors/connection.cpp
            descriptors/descriptor_calls.cpp
            descriptors/descriptors.cpp descriptors/file_calls.cpp descriptors/file_end.cpp descriptors/poll_calls.cpp
            descriptors/socket_calls.cpp descriptors/tick_file.cpp descriptors/transfer_calls.cpp
            host_calls.cpp kernel.cpp memory/address_space.cpp memory/arena.cpp
            memory/memory_calls.cpp memory/range_list.cpp outputs.cpp path_logging.cpp
            process/attribute_calls.cpp
            process/bpf.cpp process/clone.cpp process/entropy.cpp process/exec.cpp
            process/exec_in_place.cpp process/executable.cpp process/exit.cpp process/head_start.cpp
            process/machine_texts.cpp process/mount_texts.cpp process/powers.cpp
            process/proc_files.cpp process/proc_paths.cpp process/proc_texts.cpp
            process/process_table.cpp process/seccomp.cpp signals/delivery.cpp signals/frames.cpp
            signals/signal_calls.cpp signals/signals.cpp snapshot/attributes.cpp
            snapshot/descriptor_capture.cpp snapshot/file_locks.cpp snapshot/mappings.cpp
            snapshot/page_map.cpp snapshot/pages.cpp snapshot/poll_sets.cpp
            snapshot/saved_descriptors.cpp snapshot/saved_files.cpp snapshot/saved_object.cpp
            snapshot/shared_memory.cpp snapshot/snapshot.cpp threads/futex.cpp threads/host_task.cpp
            threads/idle.cpp threads/scheduler.cpp threads/thread.cpp threads/thread_calls.cpp
            time/clock.cpp time/file_dates.cpp time/time_calls.cpp time/timer_calls.cpp
            time/timers.cpp
    USES machine serve)
compile_as_one(branchfuzz_kernel)
