# What runs in the target beside a user's code, under any tracer.
add_component(harness USES abi)

add_executable(branchfuzz-harness main.cpp)
add_library(branchfuzz-guard MODULE guard_heap.cpp libc_lookups.cpp)
foreach(target branchfuzz-harness branchfuzz-guard)
    target_link_libraries(${target} PRIVATE branchfuzz_harness branchfuzz_in_target)
    target_link_options(${target} PRIVATE -static-libgcc LINKER:-z,now,--as-needed)
    set_target_properties(${target} PROPERTIES PREFIX ""
        RUNTIME_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER}
        LIBRARY_OUTPUT_DIRECTORY ${BRANCHFUZZ_HELPER_FOLDER})
endforeach()
target_link_options(branchfuzz-harness PRIVATE LINKER:--export-dynamic-symbol=LLVMFuzzerMutate)
# The addresses of its functions must be its own, even if the program has functions of those names.
target_link_options(branchfuzz-guard PRIVATE LINKER:-Bsymbolic-functions)
# The compiler must not turn the allocator into calls of itself.
target_compile_options(branchfuzz-guard PRIVATE -fno-builtin)
