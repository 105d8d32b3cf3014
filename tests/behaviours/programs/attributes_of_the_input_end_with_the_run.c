// arguments: @@
#include <sys/file.h>
#include <sys/xattr.h>

#include "tests/behaviours/behaviour.h"

static void check_and_spoil(const char* path) {
    const struct timespec long_ago[2] = {{1000, 0}, {1000, 0}};
    struct stat status;
    CHECK(stat(path, &status) == 0 && status.st_mtime != 1000 && (status.st_mode & S_ISGID) == 0);
    CHECK(getxattr(path, "user.mark", NULL, 0) < 0);
    // Older kernels have none in memory.
    setxattr(path, "user.mark", "1", 1, 0);
    CHECK(chmod(path, status.st_mode | S_ISGID) == 0 &&
          utimensat(AT_FDCWD, path, long_ago, 0) == 0);
}

int main(int argc, char** argv) {
    const int input = open(argv[argc - 1], O_RDONLY);
    CHECK(holds_input(input) && flock(input, LOCK_EX | LOCK_NB) == 0);
    check_and_spoil(argv[argc - 1]);
    check_and_spoil(".");
    return 0;
}
