#include <pty.h>
#include <sys/socket.h>

#include "tests/behaviours/behaviour.h"

static void* wait_for_ever(void* unused) {
    pause();
    return unused;
}

int main(void) {
    start_thread(wait_for_ever, 0);

    TAKE_INPUT();
    int ends[2];
    struct termios settings;
    char byte = 0;
    CHECK(openpty(&ends[0], &ends[1], NULL, NULL, NULL) == 0 && tcgetattr(ends[1], &settings) == 0);
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = 0;
    settings.c_cc[VTIME] = 1;
    const struct timespec due = in_milliseconds(CLOCK_MONOTONIC, 90);
    CHECK(tcsetattr(ends[1], TCSANOW, &settings) == 0 && read(ends[1], &byte, 1) == 0);
    CHECK(has_passed(CLOCK_MONOTONIC, due));

    const struct timeval patience = {0, 5000};
    struct iovec part = {&byte, 1};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 &&
          setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    CHECK(FAILS(recvmmsg(ends[0], &message, 1, 0, NULL), EAGAIN));
    return 0;
}
