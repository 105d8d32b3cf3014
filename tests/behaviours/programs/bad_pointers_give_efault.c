#include <sys/syscall.h>

#include "tests/behaviours/behaviour.h"

static void check_fault(long result) {
    CHECK(result == -1 && errno == EFAULT);
}

int main(void) {
    void* bad = (void*)8;
    check_fault(syscall(SYS_open, bad, 0));
    check_fault(syscall(SYS_execve, "/bin/true", NULL, bad));
    check_fault(syscall(SYS_execve, bad, NULL, NULL));
    check_fault(syscall(SYS_readlink, "/proc/self/exe", bad, 100));
    check_fault(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8));
    check_fault(syscall(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, 8));
    check_fault(syscall(SYS_clock_gettime, CLOCK_REALTIME, bad));
    check_fault(syscall(SYS_nanosleep, bad, NULL));
    check_fault(syscall(SYS_getrandom, bad, 8, 0));
    return 0;
}
