// The program executes itself in each form that takes a descriptor, and sees what each gives.
#include <libgen.h>
#include <limits.h>
#include <sys/auxv.h>

#include "tests/behaviours/behaviour.h"

enum { kFile = 20, kFolder, kClosedOnExec };

static void check_start(const char* path, const char* executed_as) {
    char link[PATH_MAX] = {0};
    CHECK(readlink("/proc/self/exe", link, sizeof link - 1) > 0 && strcmp(link, path) == 0);
    CHECK(strcmp((const char*)getauxval(AT_EXECFN), executed_as) == 0);
    CHECK(FAILS(fcntl(kClosedOnExec, F_GETFD), EBADF));
}

int main(int count, char** arguments) {
    char path[PATH_MAX];
    char executed_as[PATH_MAX + 16];
    CHECK(realpath(arguments[0], path) != NULL);
    const char* const name = strrchr(path, '/') + 1;
    char* next[] = {path, "1", "2", "3", NULL};
    next[count < 4 ? count + 1 : 4] = NULL;

    if (count == 1) {
        CHECK(dup2(open(path, O_PATH), kFile) == kFile && symlink(path, "link") == 0);
        CHECK(dup2(open(dirname(strdupa(path)), O_PATH), kFolder) == kFolder);
        CHECK(dup3(kFile, kClosedOnExec, O_CLOEXEC) == kClosedOnExec);

        TAKE_INPUT();
        CHECK(FAILS(execveat(kFile, "", next, environ, 0), ENOENT));
        CHECK(FAILS(execveat(kFile, name, next, environ, 0), ENOTDIR));
        CHECK(FAILS(execveat(kFolder, "", next, environ, AT_EMPTY_PATH), EACCES));
        CHECK(FAILS(execveat(99, name, next, environ, 0), EBADF));
        CHECK(FAILS(execveat(AT_FDCWD, "link", next, environ, AT_SYMLINK_NOFOLLOW), ELOOP));
        CHECK(FAILS(execveat(kFolder, name, next, environ, 1), EINVAL));
        fexecve(kFile, next, environ);
    } else if (count == 2) {
        check_start(path, "/dev/fd/20");
        execveat(kFolder, name, next, environ, 0);
    } else if (count == 3) {
        sprintf(executed_as, "/dev/fd/21/%s", name);
        check_start(path, executed_as);
        execv("/proc/self/exe", next);
    } else {
        check_start(path, "/proc/self/exe");
        return 0;
    }
    return 1;
}
