add_component(process
    SOURCES launch_plan.cpp mode_reasons.cpp target_process.cpp target_spec.cpp
    USES model serve)

# The warden forks with raw system calls and is traced through, so it takes no sanitizer.
add_executable(branchfuzz-warden
    warden/command.cpp warden/hardware_support.cpp
    warden/main.cpp warden/namespaces.cpp warden/native_run.cpp
    warden/native_server.cpp warden/restrictions.cpp warden/tracee.cpp)
target_link_libraries(branchfuzz-warden PRIVATE branchfuzz_serve)
set_target_properties(branchfuzz-warden PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
