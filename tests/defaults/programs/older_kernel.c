// older_kernel LACKS COMMAND...: runs the command as on a kernel that has no `landlock`, no
// `namespaces`, or neither, as the first argument names them.
#include <sched.h>
#include <seccomp.h>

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
    CHECK(seccomp_load(filter) == 0);
    execvp(argv[2], argv + 2);
    return 127;
}
