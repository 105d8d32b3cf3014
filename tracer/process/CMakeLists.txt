add_component(process
    SOURCES contained_program.cpp conversations.cpp environment.cpp feed.cpp launch_plan.cpp
            launchers.cpp mode_reasons.cpp path_report.cpp run_report.cpp survey.cpp
            target_process.cpp target_spec.cpp warden_process.cpp
    USES marks serve)

# The warden forks with raw system calls and is traced through, so it takes no sanitizer.
add_executable(branchfuzz-warden
    warden/borrowed_file.cpp warden/command.cpp warden/echoes.cpp warden/filter.cpp
    warden/gatekeeper.cpp warden/handler_watch.cpp warden/hardware_support.cpp warden/idle_watch.cpp
    warden/ipc_objects.cpp warden/main.cpp warden/mounts.cpp warden/namespaces.cpp
    warden/native_function.cpp warden/native_peer.cpp warden/native_run.cpp
    warden/native_server.cpp warden/network.cpp
    warden/restrictions.cpp warden/tracee.cpp)
target_link_libraries(branchfuzz-warden PRIVATE branchfuzz_serve ${DW_LIBRARY} ${SECCOMP_LIBRARY})
set_target_properties(branchfuzz-warden PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
compile_as_one(branchfuzz-warden)
