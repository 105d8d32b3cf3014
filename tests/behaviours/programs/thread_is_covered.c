// counts: 777
#include "tests/behaviours/behaviour.h"

static void* work(void* unused) {
    spin(777);
    return unused;
}

int main(void) {
    run_in_thread(work);
    return 0;
}
