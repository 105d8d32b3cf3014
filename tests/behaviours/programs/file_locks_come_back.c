// mode: snapshot
// Each run finds the locks of the snapshot held, and those of the last run free.
#include <sys/file.h>

#include "tests/behaviours/behaviour.h"

enum { kEarly, kLate };

static int open_file(const char* path) {
    const int fd = open(path, O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0);
    return fd;
}

static int set_lock(int fd, int command, short type, off_t byte) {
    struct flock range = {.l_type = type, .l_start = byte, .l_len = 1};
    return fcntl(fd, command, &range);
}

/// Asks for an open file, with which even this process's own locks conflict.
static int is_locked(int fd, off_t byte) {
    struct flock range = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};
    CHECK(fcntl(fd, F_OFD_GETLK, &range) == 0);
    return range.l_type != F_UNLCK;
}

static void swap_locks(int fd, int command, const char* path) {
    const int other = open_file(path);
    CHECK(is_locked(other, kEarly) && !is_locked(other, kLate));
    CHECK(set_lock(fd, command, F_UNLCK, kEarly) == 0 &&
          set_lock(fd, command, F_WRLCK, kLate) == 0);
    CHECK(!is_locked(other, kEarly) && is_locked(other, kLate));
}

int main(void) {
    const int held = open_file("held");
    const int spare = open_file("spare");
    const int of_process = open_file("process");
    const int of_open_file = open_file("open-file");
    CHECK(flock(held, LOCK_EX) == 0 && set_lock(of_process, F_SETLK, F_WRLCK, kEarly) == 0);
    CHECK(set_lock(of_open_file, F_OFD_SETLK, F_WRLCK, kEarly) == 0);

    TAKE_INPUT();
    const int rival = open_file("held");
    CHECK(FAILS(flock(rival, LOCK_SH | LOCK_NB), EWOULDBLOCK));
    CHECK(close(held) == 0 && flock(rival, LOCK_EX | LOCK_NB) == 0);
    const int passer = open_file("spare");
    CHECK(flock(passer, LOCK_EX | LOCK_NB) == 0 && close(passer) == 0);
    CHECK(flock(spare, LOCK_EX | LOCK_NB) == 0);
    swap_locks(of_process, F_SETLK, "process");
    swap_locks(of_open_file, F_OFD_SETLK, "open-file");
    return 0;
}
