// ends: SIGSEGV
#include "tests/behaviours/behaviour.h"

HANDLER(on_fault) {
    execl("/bin/true", "true", NULL);
}

int main(void) {
    handle(SIGSEGV, on_fault, 0);
    write_to_null();
    return 0;
}
