// Crashes if the file that it is given holds what its standard input does.
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    char fuzzed[16] = {0};
    char fixed[16] = {0};
    CHECK(argc == 2 && read(open(argv[1], O_RDONLY), fuzzed, sizeof fuzzed) >= 0);
    CHECK(read(STDIN_FILENO, fixed, sizeof fixed) > 0);
    if (memcmp(fuzzed, fixed, sizeof fixed) == 0) write_to_null();
    return 0;
}
