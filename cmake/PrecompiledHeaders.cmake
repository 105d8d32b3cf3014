# Parsing the libraries' headers is half the work of compiling a file, and most of that of linting
# it. So each set of them is parsed once, for all targets that are built with the same options.
add_custom_target(precompiled_headers)

# add_precompiled_headers(NAME HEADERS <header>... [LIBRARIES library...])
# A target takes them with target_precompile_headers(TARGET REUSE_FROM NAME).
function(add_precompiled_headers name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES")
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "")
    add_library(${name} OBJECT ${source})
    target_link_libraries(${name} PRIVATE branchfuzz_options ${arg_LIBRARIES})
    target_precompile_headers(${name} PRIVATE ${arg_HEADERS})
    add_dependencies(precompiled_headers ${name})
endfunction()

set(BRANCHFUZZ_LIGHT_HEADERS <algorithm> <array> <atomic> <mutex> <optional> <span> <string_view>)
set(BRANCHFUZZ_USUAL_HEADERS ${BRANCHFUZZ_LIGHT_HEADERS} <chrono> <deque> <filesystem> <functional>
    <map> <memory> <set> <string> <vector> <fmt/core.h>)
