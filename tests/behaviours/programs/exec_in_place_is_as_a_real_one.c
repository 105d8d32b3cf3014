// mode: snapshot
// output: repeats
// tracers: translated
// In exec mode Linux executes each child, and in the other modes the kernel does so in place. The
// children check what they have inherited, and print where their memory is.
#include <dirent.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <xmmintrin.h>

#include "tests/behaviours/behaviour.h"

enum { kKept = 10, kClosed, kMarked, kSpare };
#define OLD_MEMORY ((void*)0x10000000)

HANDLER(do_nothing) {}

static int count_descriptors(void) {
    int count = 0;
    for (DIR* folder = opendir("/proc/self/fd"); readdir(folder) != NULL;) ++count;
    return count;
}

static int be_child(char** arguments) {
    CHECK(FAILS(msync(OLD_MEMORY, 1, MS_ASYNC), ENOMEM) && _mm_getcsr() == 0x1f80);
    CHECK(fcntl(kKept, F_GETFD) == 0 && FAILS(fcntl(kClosed, F_GETFD), EBADF) &&
          FAILS(fcntl(kMarked, F_GETFD), EBADF) && FAILS(fcntl(kSpare, F_GETFD), EBADF));
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN);
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    sigset_t blocked;
    sigset_t pending;
    struct itimerval timer;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, SIGHUP) &&
          sigpending(&pending) == 0 && getitimer(ITIMER_REAL, &timer) == 0);
    const int is_forked = strcmp(arguments[1], "forked") == 0;
    CHECK(sigismember(&pending, SIGHUP) == is_forked && (timer.it_value.tv_sec > 0) == is_forked);
    char line[4096] = {0};
    CHECK(read(open("/proc/self/environ", O_RDONLY), line, sizeof line) == 4 &&
          strcmp(line, "A=b") == 0 && strcmp((char*)getauxval(AT_PLATFORM), "x86_64") == 0);

    printf("%s: id %d, %d descriptors, %p %p %p %p %p %p\n", arguments[1], getpid(),
           count_descriptors(), (void*)arguments, (void*)arguments[1], (void*)line, sbrk(0),
           (void*)be_child, (void*)stdout);
    return 7;
}

int main(int count, char** arguments) {
    if (count > 1) return be_child(arguments);
    CHECK(mmap(OLD_MEMORY, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
          OLD_MEMORY);
    CHECK(dup2(1, kKept) == kKept && dup3(1, kClosed, O_CLOEXEC) == kClosed &&
          dup2(1, kMarked) == kMarked && fcntl(kMarked, F_SETFD, FD_CLOEXEC) == 0);
    handle(SIGUSR1, do_nothing, 0);
    use_alternate_stack();
    block_signal(SIGHUP);
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON);

    TAKE_INPUT();
    char* words[] = {arguments[0], "forked", NULL};
    char* variables[] = {"A=b", NULL};
    pid_t child = fork();
    if (child == 0) {
        signal(SIGUSR2, SIG_IGN);
        raise(SIGHUP);
        alarm(100);
        _exit(execve(words[0], words, variables));
    }
    CHECK(await(child) == 7);

    // What the child of vfork writes reaches its parent, and what it sets or closes does not.
    static volatile pid_t written;
    words[1] = "borrower";
    for (int needs_process = 0; needs_process < 2; ++needs_process) {
        CHECK(dup2(1, kSpare) == kSpare);
        // NOLINTBEGIN(*vfork*): programs do all this
        child = vfork();
        if (child == 0) {
            signal(SIGUSR2, SIG_IGN);
            CHECK(close(kSpare) == 0 && FAILS(execve("missing", words, variables), ENOENT));
            if (needs_process) CHECK(FAILS(close(kSpare), EBADF));
            written = getpid();
            _exit(execve(words[0], words, variables));
        }
        // NOLINTEND(*vfork*)
        CHECK(written == child && await(child) == 7);
        CHECK(close(kSpare) == 0 && signal(SIGUSR2, SIG_DFL) == SIG_DFL);
    }

    words[1] = "spawned";
    signal(SIGUSR2, SIG_IGN);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, kClosed, STDOUT_FILENO);
    CHECK(posix_spawn(&child, words[0], &actions, NULL, words, variables) == 0 &&
          await(child) == 7);
    return 0;
}
