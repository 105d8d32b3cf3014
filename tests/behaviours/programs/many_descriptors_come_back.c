// mode: snapshot
// Of 500 descriptors, each run reads all, closes a third and opens as many again.
#include <sys/eventfd.h>

#include "tests/behaviours/behaviour.h"

enum { kGroups = 125, kFirst = 3, kEnd = kFirst + (4 * kGroups) };

struct Group {
    int file;
    int event;
    int pipe[2];
};

int main(void) {
    struct Group groups[kGroups];
    for (int i = 0; i < kGroups; ++i) {
        struct Group* const group = &groups[i];
        group->file = open("/proc/self/exe", O_RDONLY);
        group->event = eventfd(i + 1, EFD_NONBLOCK);
        CHECK(lseek(group->file, i, SEEK_SET) == i && pipe2(group->pipe, O_NONBLOCK) == 0);
        CHECK(takes(group->pipe[1], "early"));
    }

    TAKE_INPUT();
    CHECK(groups[kGroups - 1].pipe[1] == kEnd - 1 && FAILS(fcntl(kEnd, F_GETFD), EBADF));
    for (int i = 0; i < kGroups; ++i) {
        const struct Group* const group = &groups[i];
        eventfd_t count = 0;
        CHECK(lseek(group->file, 7, SEEK_CUR) == i + 7 && fcntl(group->file, F_GETFD) == 0);
        CHECK(eventfd_read(group->event, &count) == 0 && count == (eventfd_t)i + 1);
        CHECK(gives(group->pipe[0], "early") && takes(group->pipe[1], "late"));
        CHECK(fcntl(group->file, F_SETFD, FD_CLOEXEC) == 0);
    }
    for (int fd = kFirst; fd < kEnd; fd += 3) CHECK(close(fd) == 0);
    for (int fd = kFirst; fd < kEnd; fd += 3) CHECK(open("/dev/null", O_RDONLY) == fd);
    for (int fd = kEnd; fd < kEnd + 100; ++fd) CHECK(dup(STDIN_FILENO) == fd);
    return 0;
}
