// A harness whose input's first letter says what goes wrong.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int initialized;
static int armed;

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int* argc, char*** argv) {
    initialized += *argc == 1 && (*argv)[0] != NULL;
    return 0;
}

static void misuse_heap(char way) {
    volatile size_t size = 13;
    volatile char* volatile block = malloc(size);
    if (way == 'o') block[size] = 1;
    free((void*)block);
    if (way == 'u') block[0] = 1;  // NOLINT(clang-analyzer-unix.Malloc): the planted bug
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (initialized != 1) abort();
    if (size == 0) return 0;
    if (data[0] == 'p') return ((const volatile uint8_t*)data)[size];
    if (data[0] == 'a') armed = 1;
    if (data[0] == 'f' && armed) __builtin_trap();
    misuse_heap((char)data[0]);
    return 0;
}
