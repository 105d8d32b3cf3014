add_target_program(long_token.c)
add_target_program(nested_bytes.c)
