/// A puzzle reads its input and aborts once that is right. Its first line gives the runs within
/// which a campaign must get there, from one byte and with no dictionary.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// `input` has a zero after its `size` bytes.
static int is_solved(const uint8_t* input, size_t size);

static inline uint64_t little(const uint8_t* bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static inline uint64_t big(const uint8_t* bytes, size_t size) {
    return __builtin_bswap64(little(bytes, size)) >> (64 - (8 * size));
}

/// Keeps the compiler from joining the tests around it, or turning the constant round.
static inline uint64_t hidden(uint64_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

int main(void) {
    static uint8_t input[257];
    const ssize_t size = read(STDIN_FILENO, input, sizeof input - 1);
    if (size > 0 && is_solved(input, size)) abort();
    return 0;
}
