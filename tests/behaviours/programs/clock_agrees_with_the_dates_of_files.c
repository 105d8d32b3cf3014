#include "tests/behaviours/behaviour.h"

static int is_now(const struct stat* status) {
    return labs(time(NULL) - status->st_mtime) < 30;
}

int main(void) {
    struct stat status;
    CHECK(holds_input(STDIN_FILENO));
    const int file = open("new", O_WRONLY | O_CREAT, 0600);
    CHECK(fstat(file, &status) == 0 && is_now(&status));
    CHECK(mkdir("folder", 0700) == 0 && stat("folder", &status) == 0 && is_now(&status));
    CHECK(stat("/bin/sh", &status) == 0 && status.st_mtime <= time(NULL));

    const struct timespec chosen[2] = {{1234567, 0}, {1234567, 0}};
    CHECK(futimens(file, chosen) == 0 && fstat(file, &status) == 0 && status.st_mtime == 1234567);
    return 0;
}
