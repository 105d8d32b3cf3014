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
