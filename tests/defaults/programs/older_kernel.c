// older_kernel LACKS COMMAND...: runs the command as on a kernel that lacks what the first argument
// names: any of `landlock`, `namespaces` and `dispatch`.
#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    CHECK(argc > 2);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (strstr(argv[1], "landlock") != NULL)
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0);
    if (strstr(argv[1], "namespaces") != NULL) {
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                         SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWNS, CLONE_NEWNS));
    }
    if (strstr(argv[1], "dispatch") != NULL) {
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1,
                         SCMP_A0(SCMP_CMP_EQ, PR_SET_SYSCALL_USER_DISPATCH, 0));
    }
    CHECK(seccomp_load(filter) == 0);
    execvp(argv[2], argv + 2);
    return 127;
}
