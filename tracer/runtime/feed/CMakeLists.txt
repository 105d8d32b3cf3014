add_component(feed IN_TARGET
    SOURCES client_watch.cpp feed.cpp file_feed.cpp function_feed.cpp harness_feed.cpp
            socket/socket_feed.cpp socket/standstill.cpp
    USES kernel)
compile_as_one(branchfuzz_feed)
