// edges: vary
// The program makes a terminal, opens it by each of its names, and interrupts a child through it.
#include <pty.h>

#include "tests/behaviours/behaviour.h"

static int talk_to_terminal(void) {
    const int terminal = open("/dev/tty", O_RDWR);
    CHECK(isatty(terminal) && tcgetpgrp(terminal) == getpid() && write(terminal, "?", 1) == 1);
    pause();
    return 1;
}

int main(void) {
    CHECK(holds_input(STDIN_FILENO));
    char byte = 0;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0);
    const int slave = open(ptsname(master), O_RDWR | O_NOCTTY);
    CHECK(slave >= 0 && strcmp(ttyname(slave), ptsname(master)) == 0 && fchmod(slave, 0600) == 0);
    CHECK(write(slave, "x", 1) == 1 && read(master, &byte, 1) == 1 && byte == 'x');

    const pid_t child = forkpty(&master, NULL, NULL, NULL);
    if (child == 0) return talk_to_terminal();
    CHECK(child > 0 && read(master, &byte, 1) == 1 && byte == '?');
    CHECK(write(master, "\3", 1) == 1 && await(child) == 128 + SIGINT);
    return 0;
}
