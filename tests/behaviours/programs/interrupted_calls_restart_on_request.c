#include "tests/behaviours/behaviour.h"

static int ends[2];

HANDLER(feed_pipe) {
    CHECK(write(ends[1], "x", 1) == 1);
}

static ssize_t read_across_alarm(int flags) {
    char byte = 0;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, feed_pipe, flags);
    ualarm(100000, 0);
    return read(ends[0], &byte, 1);
}

int main(void) {
    CHECK(read_across_alarm(SA_RESTART) == 1);
    CHECK(read_across_alarm(0) == -1 && errno == EINTR);
    return 0;
}
