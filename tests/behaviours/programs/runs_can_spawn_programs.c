// mode: snapshot
// The children use a pipe from before the snapshot, whose other end a thread is reading.
#include <spawn.h>

#include "tests/behaviours/behaviour.h"

static int ends[2];

static void* listen_to_child(void* unused) {
    CHECK(gives(ends[0], "spawned"));
    return unused;
}

int main(int count, char** arguments) {
    if (count > 1) return takes(STDOUT_FILENO, arguments[1]) ? 7 : 1;
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    const pthread_t listener = start_thread(listen_to_child, 0);
    let_others_run();

    TAKE_INPUT();
    CHECK(FAILS(wait(NULL), ECHILD));
    pid_t child = 0;
    char* const words[] = {arguments[0], "spawned", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    CHECK(posix_spawn(&child, words[0], &actions, NULL, words, environ) == 0 && await(child) == 7);
    result_of(listener);
    CHECK(posix_spawn(&child, "missing", NULL, NULL, words, environ) == ENOENT);

    // This child is never reaped.
    CHECK(posix_spawn(&child, words[0], &actions, NULL, words, environ) == 0);
    siginfo_t ended;
    CHECK(gives(ends[0], "spawned") && waitid(P_PID, child, &ended, WEXITED | WNOWAIT) == 0);
    return 0;
}
