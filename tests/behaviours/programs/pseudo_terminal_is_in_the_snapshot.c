// mode: snapshot
// Each run finds the terminal with its settings, and waits for it while another thread writes.
#include <poll.h>
#include <pty.h>

#include "tests/behaviours/behaviour.h"

static void* type_a_line(void* master) {
    let_others_run();
    CHECK(takes((int)(intptr_t)master, "lime\177\177ne\n"));
    return NULL;
}

int main(void) {
    int master = -1;
    int slave = -1;
    struct winsize size = {24, 80, 0, 0};
    struct termios settings;
    CHECK(openpty(&master, &slave, NULL, NULL, &size) == 0 && tcgetattr(slave, &settings) == 0);
    settings.c_lflag &= ~ECHO;
    CHECK(tcsetattr(slave, TCSANOW, &settings) == 0);

    TAKE_INPUT();
    struct pollfd ends[] = {{master, POLLIN, 0}, {slave, POLLIN, 0}};
    CHECK(poll(ends, 2, 0) == 0 && ioctl(slave, TIOCGWINSZ, &size) == 0 && size.ws_col == 80);
    CHECK(tcgetattr(slave, &settings) == 0 && (settings.c_lflag & (ECHO | ICANON)) == ICANON);
    const pthread_t typist = start_thread(type_a_line, master);
    CHECK(gives(slave, "line\n"));
    result_of(typist);
    CHECK(takes(slave, "answer") && poll(ends, 1, -1) == 1 && gives(master, "answer"));

    // The next run must find none of this.
    size.ws_col = 132;
    cfmakeraw(&settings);
    CHECK(ioctl(master, TIOCSWINSZ, &size) == 0 && tcsetattr(slave, TCSANOW, &settings) == 0);
    CHECK(takes(master, "unread") && takes(slave, "unread"));
    return 0;
}
