// It leaves its session and its parent, and holds a lock for as long as it lives.
#include <sys/file.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    CHECK(flock(open(".", O_RDONLY), LOCK_EX | LOCK_NB) == 0);
    const pid_t child = fork();
    if (child != 0) return await(child);
    setsid();
    if (fork() != 0) _exit(0);
    for (;;) pause();
}
