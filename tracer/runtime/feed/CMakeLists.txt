add_component(feed IN_TARGET
    SOURCES feed.cpp file_feed.cpp harness_feed.cpp
    USES kernel)
compile_as_one(branchfuzz_feed)
