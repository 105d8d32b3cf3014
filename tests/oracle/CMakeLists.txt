set(bare -nostartfiles -fno-stack-protector -Wl,-e,start)
add_target_program(programs/branches.c NAME branches_pie FLAGS ${bare} -fPIE -pie)
add_target_program(programs/branches.c NAME branches_fixed
                   FLAGS ${bare} -fno-pie -no-pie -Wl,--no-as-needed)
add_target_program(programs/branches.c NAME branches_static FLAGS ${bare} -fno-pie -static)
add_target_program(programs/branches.c NAME branches_static_pie FLAGS ${bare} -fPIE -static-pie)
add_target_program(programs/branches.c NAME branches_far
                   FLAGS ${bare} -fPIE -static -Wl,-Ttext-segment=0x200000000000)
add_target_program(programs/exceptions.cpp)

add_test_program(oracle_tests tracer oracle_test.cpp qemu_oracle.cpp)
