add_target_program(programs/notes_server.c)
add_target_program(programs/notes_server.c NAME notes_server_static FLAGS -static)

add_test_program(server_tests tracer conversation_test.cpp server_campaign_test.cpp)
add_dependencies(server_tests notes)
