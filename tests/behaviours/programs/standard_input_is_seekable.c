#include "tests/behaviours/behaviour.h"

int main(void) {
    struct stat status;
    CHECK(fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
          holds_input(STDIN_FILENO));
    CHECK(lseek(STDIN_FILENO, 0, SEEK_SET) == 0 && holds_input(STDIN_FILENO));
    return memcmp(mmap(NULL, 5, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0), "input", 5) == 0 ? 0 : 1;
}
