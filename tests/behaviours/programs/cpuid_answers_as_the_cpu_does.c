// Each question is asked twice, since the translator remembers answers.
// output: native
#include <cpuid.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    static const unsigned kLeaves[] = {0, 7, 0xd, 0x80000000, 0x80000002, 0x80000006};
    for (int round = 0; round < 2; ++round) {
        for (size_t i = 0; i < sizeof kLeaves / sizeof *kLeaves; ++i) {
            for (unsigned subleaf = 0; subleaf < 3; ++subleaf) {
                unsigned words[4];
                __cpuid_count(kLeaves[i], subleaf, words[0], words[1], words[2], words[3]);
                printf("%x %x %x %x\n", words[0], words[1], words[2], words[3]);
            }
        }
    }
    return 0;
}
