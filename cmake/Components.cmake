# One target for each folder. A folder may include only the folders that it USES, directly or not:
# scripts/check-includes.sh checks that against the list written here.
set(BRANCHFUZZ_HELPER_FOLDER ${CMAKE_BINARY_DIR}/libexec/branchfuzz)
set(BRANCHFUZZ_LAYERS_FILE ${CMAKE_BINARY_DIR}/layers.txt)
file(WRITE ${BRANCHFUZZ_LAYERS_FILE} "")

add_library(branchfuzz_options INTERFACE)
target_include_directories(branchfuzz_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(branchfuzz_options INTERFACE BRANCHFUZZ_VERSION="${PROJECT_VERSION}")
target_compile_options(branchfuzz_options INTERFACE -Wall -Wextra -Wshadow -Werror
                       -Wno-missing-field-initializers)
# Clang finds deprecated calls within GCC 12's own std::stable_sort.
target_compile_options(branchfuzz_options INTERFACE
                       $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

add_library(branchfuzz_sanitizers INTERFACE)
if(BRANCHFUZZ_SANITIZE)
    # Optimising this build takes longer than its tests would gain, unless it is for fuzzing.
    string(FIND "${CMAKE_CXX_FLAGS}" fuzzer for_fuzzing)
    target_compile_options(branchfuzz_sanitizers INTERFACE $<IF:$<EQUAL:${for_fuzzing},-1>,-O0,-O1>
                           -fsanitize=address,undefined -fno-sanitize-recover=all
                           -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    target_link_options(branchfuzz_sanitizers INTERFACE -fsanitize=address,undefined)
endif()

# Code that runs in the target, on threads and in signal handlers that its C library does not know:
# no exceptions, no stack protector, and no sanitizer. It uses the intrinsics of three extensions.
add_library(branchfuzz_in_target INTERFACE)
target_compile_options(branchfuzz_in_target INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti;-fno-stack-protector>"
    -mfsgsbase -mxsave -mcrc32)

include(${CMAKE_CURRENT_LIST_DIR}/PrecompiledHeaders.cmake)
add_precompiled_headers(in_target_headers HEADERS ${BRANCHFUZZ_LIGHT_HEADERS}
                        LIBRARIES branchfuzz_in_target)
add_precompiled_headers(engine_headers HEADERS ${BRANCHFUZZ_USUAL_HEADERS}
                        LIBRARIES branchfuzz_sanitizers fmt::fmt)

# Most of a file's time goes to templates that its neighbours instantiate too. Compiled as one, they
# share that work, so a name at file scope must be unique in its target.
function(compile_as_one target)
    set_target_properties(${target} PROPERTIES
        UNITY_BUILD ${BRANCHFUZZ_UNITY} UNITY_BUILD_BATCH_SIZE 0
        UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

# add_component(NAME [IN_TARGET] SOURCES ... [USES component...] [LIBRARIES library...])
function(add_component name)
    cmake_parse_arguments(PARSE_ARGV 1 arg IN_TARGET "" "SOURCES;USES;LIBRARIES")
    set(reachable ${name})
    foreach(used ${arg_USES})
        get_target_property(through branchfuzz_${used} REACHABLE)
        list(APPEND reachable ${through})
    endforeach()
    list(REMOVE_DUPLICATES reachable)
    list(TRANSFORM arg_USES PREPEND branchfuzz_)

    set(target branchfuzz_${name})
    if(NOT arg_SOURCES)
        add_library(${target} INTERFACE)
        target_link_libraries(${target} INTERFACE branchfuzz_options ${arg_USES})
    else()
        add_library(${target} STATIC ${arg_SOURCES})
        target_link_libraries(${target} PUBLIC branchfuzz_options ${arg_USES} ${arg_LIBRARIES})
        if(arg_IN_TARGET)
            target_link_libraries(${target} PRIVATE branchfuzz_in_target)
            target_precompile_headers(${target} REUSE_FROM in_target_headers)
        else()
            target_link_libraries(${target} PUBLIC branchfuzz_sanitizers)
            target_precompile_headers(${target} REUSE_FROM engine_headers)
            compile_as_one(${target})
        endif()
    endif()
    set_target_properties(${target} PROPERTIES REACHABLE "${reachable}")

    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    list(JOIN reachable " " reachable)
    file(APPEND ${BRANCHFUZZ_LAYERS_FILE} "${folder} ${reachable}\n")
endfunction()
