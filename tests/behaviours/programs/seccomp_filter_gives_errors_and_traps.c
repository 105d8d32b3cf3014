// mode: snapshot
// A filter from before the snapshot binds every run, and one from a run binds only that run.
#include "tests/behaviours/seccomp_filter.h"

enum { kMark = 42, kAnswer = 1234, kTrappedByFilter = 1 };

HANDLER(answer) {
    CHECK(info->si_code == kTrappedByFilter && info->si_errno == kMark);
    greg_t* const registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    CHECK(info->si_syscall == SYS_getppid && (greg_t)info->si_call_addr == registers[REG_RIP]);
    registers[REG_RAX] = kAnswer + registers[REG_RDI];
}

int main(void) {
    handle(SIGSYS, answer, 0);
    filter_call(SYS_pipe2, SECCOMP_RET_ERRNO | EDOM, 0);
    filter_call(SYS_getppid, SECCOMP_RET_TRAP | kMark, 0);
    // A tracer needs these for itself, and its own calls are not the program's.
    filter_call(SYS_mprotect, SECCOMP_RET_ERRNO | EPERM, 0);
    filter_call(SYS_futex, SECCOMP_RET_KILL_PROCESS, 0);

    TAKE_INPUT();
    int ends[2];
    CHECK(prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && FAILS(pipe2(ends, 0), EDOM));
    CHECK(syscall(SYS_getppid, 5) == kAnswer + 5 && dup(STDIN_FILENO) > 0);
    filter_call(SYS_dup, SECCOMP_RET_ERRNO | ERANGE, 0);
    CHECK(FAILS(dup(STDIN_FILENO), ERANGE));
    // Of two errors the newer filter's is given, but a trap goes before any error.
    filter_call(SYS_pipe2, SECCOMP_RET_ERRNO | ENOSPC, 0);
    filter_call(SYS_getppid, SECCOMP_RET_ERRNO | ENOSPC, 0);
    CHECK(FAILS(pipe2(ends, 0), ENOSPC) && syscall(SYS_getppid, 6) == kAnswer + 6);
    return 0;
}
