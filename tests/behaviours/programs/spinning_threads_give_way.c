// stepping: slow
// preempted: by a timer
// mode: snapshot
// Two threads pass a turn to and fro without ever blocking, in each way that programs spin.
#include <xmmintrin.h>

#include "tests/behaviours/behaviour.h"

enum { kYield, kPause, kBare, kWays };

static volatile int turn;
static pthread_spinlock_t lock;

static void wait_for_turn(int wanted, int way) {
    if (way == kYield) {
        while (turn != wanted) sched_yield();
    } else if (way == kPause) {
        while (turn != wanted) _mm_pause();
    } else {
        while (turn != wanted) {
        }
    }
}

static void* answer(void* unused) {
    for (int way = 0; way < kWays; ++way) {
        wait_for_turn((2 * way) + 1, way);
        turn = turn + 1;
    }
    // This loop is in the C library, which is not covered.
    CHECK(pthread_spin_lock(&lock) == 0 && turn == -1);
    return unused;
}

int main(void) {
    CHECK(pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE) == 0 && pthread_spin_lock(&lock) == 0);
    const pthread_t other = start_thread(answer, 0);
    sched_yield();

    TAKE_INPUT();
    CHECK(turn == 0);
    for (int way = 0; way < kWays; ++way) {
        turn = turn + 1;
        wait_for_turn((2 * way) + 2, way);
    }
    turn = -1;
    CHECK(pthread_spin_unlock(&lock) == 0);
    return (int)result_of(other);
}
