add_test_program(packet_tests engine decoder_test.cpp decoding.cpp instruction_test.cpp
                 outside_test.cpp outside_traces.cpp packed_records.cpp random_walk.cpp
                 recording_test.cpp soft_pt_test.cpp
                 PARTS branchfuzz_sources)
