// ends: SIGSEGV
#include <sys/ptrace.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    write_to_null();
    return 0;
}
