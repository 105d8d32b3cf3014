#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    // Linux chooses the name.
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t size = sizeof name;
    struct pollfd receiver = {socket(AF_UNIX, SOCK_DGRAM, 0), POLLIN, 0};
    CHECK(bind(receiver.fd, (struct sockaddr*)&name, sizeof name.sun_family) == 0 &&
          getsockname(receiver.fd, (struct sockaddr*)&name, &size) == 0);

    TAKE_INPUT();
    CHECK(poll(&receiver, 1, 0) == 0);
    CHECK(sendto(socket(AF_UNIX, SOCK_DGRAM, 0), "x", 1, 0, (struct sockaddr*)&name, size) == 1);
    return 0;
}
