// Takes a way of its own for each of a few inputs. It holds only their hashes, so a fuzzer gets
// there only if it is given those inputs.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((noinline)) static uint64_t hash_of(const char* text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text != '\0'; ++text) hash = (hash ^ (uint8_t)*text) * 0x100000001b3;
    return hash;
}

int main(void) {
    char input[64] = {0};
    if (fread(input, 1, sizeof input - 1, stdin) == 0) return 1;
    const uint64_t hash = hash_of(input);
    if (hash == 0xe407d09c3b6262d6) puts("1");       // the left key
    if (hash == 0xf3e431c4a2a749a1) perror("2");     // the right key
    if (hash == 0x1ff9a2e9c3dd328a) abort();         // the wrong key
    if (hash_of(input + 8) == 0x958ba0ff4a1d393f) {  // eight bytes, and then: slowly
        usleep(80000);
        if (memcmp(input, "unlocked", 8) == 0) abort();
    }
    return 0;
}
