// A filter binds its thread and what that one starts, and the other threads only on request.
#include <semaphore.h>

#include "tests/behaviours/seccomp_filter.h"

static sem_t may_look;

static void* is_refused(void* call) {
    return (void*)(intptr_t)FAILS(syscall((long)call), EDOM);
}

static void* look_later(void* call) {
    CHECK(sem_wait(&may_look) == 0);
    return is_refused(call);
}

static void* be_killed(void* unused) {
    filter_call(SYS_getegid, SECCOMP_RET_KILL_THREAD, 0);
    syscall(SYS_getegid);
    _exit(1);
    return unused;
}

int main(int count, char** arguments) {
    if (count > 1) return is_refused((void*)SYS_getppid) && is_refused((void*)SYS_getpgrp) ? 0 : 2;
    sem_init(&may_look, 0, 0);
    const pthread_t older = start_thread(look_later, SYS_getppid);
    filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EDOM, 0);

    TAKE_INPUT();
    CHECK(sem_post(&may_look) == 0 && result_of(older) == 0 && !is_refused((void*)SYS_getpgrp));
    CHECK(result_of(start_thread(is_refused, SYS_getppid)) == 1);
    const pthread_t waiting = start_thread(look_later, SYS_getpgrp);
    filter_call(SYS_getpgrp, SECCOMP_RET_ERRNO | EDOM, SECCOMP_FILTER_FLAG_TSYNC);
    CHECK(sem_post(&may_look) == 0 && result_of(waiting) == 1);
    run_in_thread(be_killed);
    CHECK(syscall(SYS_getegid) >= 0);
    execl(arguments[0], arguments[0], "again", NULL);
    return 3;
}
