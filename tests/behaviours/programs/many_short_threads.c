// counts: 3000
#include "tests/behaviours/behaviour.h"

static __thread int own = 5;

static void* work(void* unused) {
    CHECK(own++ == 5);
    spin(10);
    return unused;
}

int main(void) {
    for (int i = 0; i < 300; ++i) run_in_thread(work);
    return 0;
}
