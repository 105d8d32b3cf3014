// Makes a socket as it starts, and uses it only if its input starts with `S`.
#include <sys/socket.h>

#include "tests/behaviours/behaviour.h"

int main(void) {
    const int made = socket(AF_UNIX, SOCK_DGRAM, 0);
    spin(100);
    char first = 0;
    const int on = 1;
    if (read(STDIN_FILENO, &first, 1) != 1 || first != 'S') return 0;
    return setsockopt(made, SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
}
