#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    const struct rlimit nothing = {0, 0};
    CHECK(setrlimit(RLIMIT_FSIZE, &nothing) == 0 && setrlimit(RLIMIT_NPROC, &nothing) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &nothing) == 0);
    return holds_input(STDIN_FILENO) ? 0 : 1;
}
