find_package(LibXml2 REQUIRED)
find_package(ZLIB REQUIRED)

add_target_program(plain_fork_server.c SHARED)
add_target_program(long_cause.c)
add_target_program(library_loop.c LIBRARIES LibXml2::LibXml2 ZLIB::ZLIB)

add_executable(plain_client plain_client.cpp)
target_link_libraries(plain_client PRIVATE branchfuzz_options)

add_executable(branchfuzz-bench
    ../packets/outside_traces.cpp
    application_snapshots.cpp
    application_speed.cpp
    applications.cpp
    blocker_speed.cpp
    campaign_speed.cpp
    check_speed.cpp
    coverage_speed.cpp
    decoder_speed.cpp
    function_speed.cpp
    main.cpp
    peer_speed.cpp
    replay_speed.cpp
    search_speed.cpp
    second_question.cpp
    server_speed.cpp
    snapshot_speed.cpp
    source_race.cpp
    tracer_speed.cpp
    windows_libraries.cpp
    windows_speed.cpp)
target_link_libraries(branchfuzz-bench PRIVATE branchfuzz_crash wine_support ZLIB::ZLIB)
target_precompile_headers(branchfuzz-bench REUSE_FROM engine_headers)
compile_as_one(branchfuzz-bench)
set_target_properties(branchfuzz-bench PROPERTIES EXCLUDE_FROM_ALL ${BRANCHFUZZ_SANITIZE})

# The benchmarks compile these themselves. This is for the linter.
add_library(bench_sources OBJECT EXCLUDE_FROM_ALL late_parser.c stb_image_program.c)
