add_component(serve IN_TARGET
    SOURCES check.cpp children.cpp crash_report.cpp dialogue.cpp endpoint.cpp exec_runtime.cpp
            file.cpp handled_crash.cpp lines.cpp memory_map.cpp module_marks.cpp module_registry.cpp
            open_files.cpp panic.cpp refuse.cpp server.cpp unpacked_code.cpp workspace.cpp
    USES abi)
