// Calls a harness's function as an application would call its parser: after two seconds of work,
// and a dialogue on standard input.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

static int answers(const char* question, const char* expected) {
    char line[64];
    puts(question);
    return fgets(line, sizeof line, stdin) != NULL && strcmp(line, expected) == 0;
}

int main(void) {
    enum { kTableSize = 16 << 20 };
    static volatile uint8_t table[kTableSize];
    for (size_t i = 0; i < kTableSize; ++i) table[i] = (uint8_t)(i * i);
    const struct timespec rest = {.tv_sec = 2};
    nanosleep(&rest, NULL);
    if (!answers("Who is there?", "guest\n") || !answers("What now?", "import\n")) return 1;

    static uint8_t data[4096];
    return LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, stdin));
}
