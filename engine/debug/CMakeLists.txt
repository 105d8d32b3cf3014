add_component(debug
    SOURCES gdb_link.cpp gdb_registers.cpp gdb_server.cpp guest_layout.cpp local_gdb.cpp
            run_control.cpp
    USES history)
