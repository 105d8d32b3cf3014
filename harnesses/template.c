// A harness for a library that comes without source. Copy it, fill it in, and then:
//
//   cc -O2 -shared -fPIC template.c -o harness.so -L. -lvendor -Wl,-rpath,'$ORIGIN'
//   branchfuzz fuzz -i seeds -o out --harness harness.so
//
// It needs no sanitizer and no special compiler. In C++, declare the functions extern "C".
#include <stddef.h>
#include <stdint.h>

// Optional. It runs once, before any input: the place for slow set-up.
// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int* argc, char*** argv) {
    (void)argc;
    (void)argv;
    return 0;
}

// Give `data` to the library. Reading past its end crashes, and it has no zero there.
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    (void)data;
    (void)size;
    return 0;
}
