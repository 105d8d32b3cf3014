// A harness that crashes on an input which only its own mutator makes. That mutator also crashes
// now and then.
#include <stdint.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

static uint64_t hash_of(const uint8_t* data, size_t size) {
    uint64_t hash = 5381;
    for (size_t i = 0; i < size; ++i) hash = (hash * 33) ^ data[i];
    return hash;
}

static size_t spell(uint8_t* out) {
    for (int i = 0; i < 24; ++i) out[i] = (uint8_t)(i * i * 37);
    return 24;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
    static int calls;
    if (seed % 200 == 0) abort();
    return ++calls == 700 ? spell(data) : LLVMFuzzerMutate(data, size, most < 64 ? most : 64);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    uint8_t wanted[24];
    if (hash_of(data, size) == hash_of(wanted, spell(wanted))) __builtin_trap();
    return 0;
}
