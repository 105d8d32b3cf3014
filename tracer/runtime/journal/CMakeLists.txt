add_component(journal IN_TARGET
    SOURCES call_recorder.cpp flow_log.cpp input_origins.cpp memory_player.cpp memory_recorder.cpp
            player.cpp player_server.cpp thread_recorder.cpp
    USES kernel translate)
compile_as_one(branchfuzz_journal)
