// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    if (argc > 1) write_to_null();
    const pid_t child = vfork();
    if (child == 0) _exit(execl("/proc/self/exe", argv[0], "again", NULL));
    await(child);
    return 0;
}
