add_target_program(long_token.c)
add_target_program(nested_bytes.c)
foreach(puzzle big_endian chain checksum decimal far_fields jump_table little_endian look_up
        nested_crcs nested_lengths nested_own_sums strings switches typed_tags)
    add_target_program(${puzzle}.c)
endforeach()
