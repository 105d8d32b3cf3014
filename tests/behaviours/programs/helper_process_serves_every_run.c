// mode: snapshot
// The helper is alive at the first use of the input. Each run finds it as it was then, and ends it.
#include <sys/socket.h>

#include "tests/behaviours/behaviour.h"

static int count_requests(int fd) {
    char count = 0;
    while (gives(fd, "next")) {
        ++count;
        CHECK(write(fd, &count, 1) == 1);
    }
    return count;
}

int main(void) {
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    const pid_t helper = fork();
    CHECK(close(ends[helper == 0 ? 0 : 1]) == 0);
    if (helper == 0) return count_requests(ends[1]);
    CHECK(takes(ends[0], "next") && gives(ends[0], "\1"));

    TAKE_INPUT();
    CHECK(waitpid(helper, NULL, WNOHANG) == 0 && takes(ends[0], "next") && gives(ends[0], "\2"));
    CHECK(close(ends[0]) == 0 && await(helper) == 2);
    return 0;
}
