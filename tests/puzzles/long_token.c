// Sixteen bytes that only a dictionary can give, since all that is compared is their hash.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
    uint8_t input[64] = {0};
    const ssize_t size = read(STDIN_FILENO, input, sizeof input);
    for (ssize_t start = 0; start + 16 <= size; ++start) {
        uint32_t hash = 0;
        for (int i = 0; i < 16; ++i) hash = (hash * 31) + input[start + i];
        if (hash == 0x1ce27154) abort();  // "open sesame, now"
    }
    return 0;
}
