// counts: 111 222 333
#include <spawn.h>

#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    if (argc > 1) {
        CHECK(strcmp(getenv("GIVEN"), "yes") == 0);
        spin(333);
        return 3;
    }
    pid_t child = fork();
    if (child == 0) {
        spin(111);
        _exit(1);
    }
    CHECK(await(child) == 1);

    static volatile int shared;
    child = vfork();
    if (child == 0) {
        spin(222);
        shared = 1;
        _exit(2);
    }
    CHECK(shared == 1 && await(child) == 2);

    char* arguments[] = {argv[0], "again", NULL};
    char* environment[] = {"GIVEN=yes", "LD_BIND_NOW=1", NULL};
    CHECK(posix_spawn(&child, "/no/such/program", NULL, NULL, arguments, environment) == ENOENT);
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, arguments, environment) == 0);
    return await(child) == 3 ? 0 : 1;
}
