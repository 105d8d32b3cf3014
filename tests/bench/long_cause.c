// Overwrites a callback from its input, takes as many branches as its argument says, and calls it.
#include <stdio.h>
#include <stdlib.h>

static unsigned char input[64];
static unsigned counts[4096];
static void (*volatile callback)(void);

// With its call and its loop, this is four branches, and one of them cannot be predicted.
__attribute__((noinline)) static unsigned mix(unsigned hash, unsigned long round) {
    if ((hash >> 7 & 1) != 0) counts[hash % 4096] += round;
    return (hash * 31) + input[round % sizeof input] + (hash >> 13);
}

int main(int argc, char** argv) {
    if (argc < 2 || fread(input, 1, sizeof input, stdin) == 0 ||
        fread((void*)&callback, 8, 1, stdin) == 0)
        return 1;
    const unsigned long rounds = strtoul(argv[1], NULL, 10) / 4;
    unsigned hash = 1;
    for (unsigned long round = 0; round < rounds; ++round) hash = mix(hash, round);
    callback();
    return (int)(hash + counts[0]);
}
