add_test_program(packet_tests engine decoder_test.cpp decoding.cpp outside_test.cpp
                 outside_traces.cpp random_walk.cpp recording_test.cpp soft_pt_test.cpp
                 PARTS branchfuzz_sources)
