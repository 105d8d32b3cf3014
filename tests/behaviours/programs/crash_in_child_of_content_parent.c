// ends: SIGSEGV
// counts: 777
#include "tests/behaviours/behaviour.h"

int main(void) {
    const pid_t child = fork();
    if (child == 0) {
        spin(777);
        write_to_null();
    }
    return await(child) == 128 + SIGSEGV ? 0 : 1;
}
