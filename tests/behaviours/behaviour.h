// What the behaviour programs share. behaviour_test.cpp explains the `// key: value` lines.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/// Ends the program with the line number as its status, unless the condition holds.
#define CHECK(condition) check(condition, __LINE__)

static inline void check(int condition, int line) {
    if (!condition) _exit(line);
}

/// With FIRST_LOOK=0 this is the first use of the input, so that all of `main` is after the
/// snapshot.
__attribute__((constructor)) static void look_at_descriptor(void) {
    const char* const number = getenv("FIRST_LOOK");
    struct stat status;
    fstat(number != NULL ? *number - '0' : STDERR_FILENO, &status);
}

/// Takes an edge exactly `times` times, which a `counts:` line can then ask for.
static inline void spin(long times) {
    __asm__ volatile("1: dec %0; jns 1b" : "+r"(times) : : "cc");
}

static inline void write_to_null(void) {
    __asm__ volatile("movl $1, 0" : : : "memory");
}

/// The exit status of a child, or 128 and its signal.
static inline int await(pid_t child) {
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static inline void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(signal, &action, NULL) == 0);
}

#define HANDLER(name)                                                                             \
    static void name(int signal __attribute__((unused)), siginfo_t* info __attribute__((unused)), \
                     void* context __attribute__((unused)))

static inline void use_alternate_stack(void) {
    static char memory[1 << 16];
    const stack_t stack = {memory, 0, sizeof memory};
    CHECK(sigaltstack(&stack, NULL) == 0);
}

static inline void run_in_thread(void* (*work)(void*)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/// Whether the descriptor holds the input that every behaviour is given.
static inline int holds_input(int fd) {
    char text[16] = {0};
    return read(fd, text, sizeof text - 1) == 5 && strcmp(text, "input") == 0;
}

static inline int64_t nanoseconds(clockid_t clock) {
    struct timespec time;
    CHECK(clock_gettime(clock, &time) == 0);
    return (time.tv_sec * 1000000000L) + time.tv_nsec;
}

/// The program's first use of its input, which is where its snapshot is taken.
#define TAKE_INPUT() CHECK(holds_input(STDIN_FILENO))

/// Whether a call returns -1 with this error.
#define FAILS(call, error) ((long)(call) == -1 && errno == (error))

static inline pthread_t start_thread(void* (*work)(void*), intptr_t argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, (void*)argument) == 0);
    return thread;
}

static inline intptr_t result_of(pthread_t thread) {
    void* result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return (intptr_t)result;
}

/// Gives the other threads time to block. No check may rely on it, since they are real ones too.
static inline void let_others_run(void) {
    usleep(2000);
}

static inline struct timespec in_milliseconds(clockid_t clock, int64_t milliseconds) {
    const int64_t due = nanoseconds(clock) + (milliseconds * 1000000);
    return (struct timespec){due / 1000000000, due % 1000000000};
}

static inline int has_passed(clockid_t clock, struct timespec due) {
    return nanoseconds(clock) >= (due.tv_sec * 1000000000L) + due.tv_nsec;
}

/// Blocks a signal in this thread, and returns the set that holds it.
static inline sigset_t block_signal(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    return set;
}

/// Whether one read of the descriptor gives exactly this text.
static inline int gives(int fd, const char* text) {
    char found[256];
    const size_t size = strlen(text);
    return read(fd, found, sizeof found) == (ssize_t)size && memcmp(found, text, size) == 0;
}

static inline int takes(int fd, const char* text) {
    return write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}
