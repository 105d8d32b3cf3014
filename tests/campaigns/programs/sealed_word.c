// It crashes on a word with a sum after it, which it knows only by a hash.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t hash_of(const uint8_t* bytes, size_t size) {
    uint64_t hash = 5381;
    for (size_t i = 0; i < size; ++i) hash = (hash * 0x9e3779b97f4a7c15) ^ bytes[i];
    return hash;
}

int main(void) {
    uint8_t input[256];
    uint8_t wanted[] = "magic";
    for (size_t i = 0; i < 5; ++i) wanted[5] = (wanted[5] * 31) + wanted[i];
    const ssize_t size = read(STDIN_FILENO, input, sizeof input);
    if (size > 0 && hash_of(input, size) == hash_of(wanted, 6)) abort();
    return 0;
}
