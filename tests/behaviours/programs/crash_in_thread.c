// ends: SIGSEGV
// edges: vary
#include "tests/behaviours/behaviour.h"

static void* work(void* unused) {
    write_to_null();
    return unused;
}

int main(void) {
    run_in_thread(work);
    return 0;
}
