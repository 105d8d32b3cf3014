// stepping: slow
// counts: 8000000
// edges: vary
// Threads preempt each other in the middle of blocks, and of indirect calls to many targets.
#include "tests/behaviours/behaviour.h"

#define TARGET(n)                   \
    static long add_##n(long sum) { \
        return sum + (n);           \
    }
TARGET(1)
TARGET(2)
TARGET(3)
TARGET(4)
TARGET(5)
static long (*volatile const targets[])(long) = {add_1, add_2, add_3, add_4, add_5};

static void* work(void* unused) {
    long sum = 0;
    for (int i = 0; i < 50000; ++i) sum = targets[i % 5](sum);
    spin(2000000);
    CHECK(sum == 150000);
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; ++i) CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
    return 0;
}
