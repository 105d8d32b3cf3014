/// A puzzle reads its input and aborts once that is right. Its first line gives the runs within
/// which a campaign must get there, with no dictionary. It starts from one byte, or from
/// what a puzzle with HAS_SEED prints when it is given an argument.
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

static inline void store_big(uint8_t* to, size_t size, uint64_t value) {
    for (size_t i = 0; i < size; ++i) to[i] = value >> (8 * (size - 1 - i));
}

#ifndef LARGEST_INPUT
#define LARGEST_INPUT 256
#endif
#ifdef HAS_SEED
/// Returns its size.
static size_t make_seed(uint8_t* seed);
#endif

int main(int argc, char** argv) {
    static uint8_t input[LARGEST_INPUT + 1];
    (void)argv;
#ifdef HAS_SEED
    if (argc > 1) return write(STDOUT_FILENO, input, make_seed(input)) < 0;
#endif
    if (argc > 1) return 0;
    const ssize_t size = read(STDIN_FILENO, input, sizeof input - 1);
    if (size > 0 && is_solved(input, size)) abort();
    return 0;
}
