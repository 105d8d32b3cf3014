// arguments: @@
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    struct stat status;
    for (int fd = 0; fd < 1024; ++fd) close(fd);
    CHECK(argc == 2 && lstat(argv[1], &status) == 0);
    CHECK(S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_size == 5);
    return holds_input(open(argv[1], O_RDONLY)) ? 0 : 1;
}
