add_test_program(packet_tests engine decoder_test.cpp random_walk.cpp)
