// arguments: @@
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    char text[4];
    CHECK(argc == 2 && close(STDIN_FILENO) == 0 && open("/proc/version", O_RDONLY) == STDIN_FILENO);
    CHECK(holds_input(open(argv[1], O_RDONLY)));
    CHECK(lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && read(STDIN_FILENO, text, sizeof text) > 0);
    const int flags = fcntl(STDOUT_FILENO, F_GETFL);
    CHECK((flags & O_NONBLOCK) == 0 && fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK) == 0);
    return 0;
}
