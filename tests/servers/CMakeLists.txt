add_target_program(programs/notes_server.c)
add_target_program(programs/notes_server.c NAME notes_server_static FLAGS -static)
