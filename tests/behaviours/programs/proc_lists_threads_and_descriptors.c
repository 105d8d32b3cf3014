// mode: snapshot
// The lists hold what the program has made, before the snapshot and after it, and no more.
#include <dirent.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "tests/behaviours/behaviour.h"

static sem_t started;
static pid_t newest;

static void* stay(void* name) {
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    newest = gettid();
    sem_post(&started);
    for (;;) pause();
    return NULL;
}

static pid_t add_thread(const char* name) {
    start_thread(stay, (intptr_t)name);
    CHECK(sem_wait(&started) == 0);
    return newest;
}

static int entries_in(const char* path) {
    DIR* const folder = opendir(path);
    int count = 0;
    CHECK(folder != NULL);
    while (readdir(folder)) ++count;
    CHECK(closedir(folder) == 0);
    return count - 2;
}

static int file_has(const char* path, const char* wanted) {
    char text[4096] = {0};
    const int fd = open(path, O_RDONLY);
    return read(fd, text, sizeof text - 1) > 0 && close(fd) == 0 && strstr(text, wanted);
}

static void check_thread(pid_t id, const char* name) {
    char path[64];
    char wanted[64];
    sprintf(path, "/proc/self/task/%d/comm", id);
    CHECK(file_has(path, name));
    sprintf(path, "/proc/%d/task/%d/stat", getpid(), id);
    sprintf(wanted, "%d (%s) ", id, name);
    CHECK(file_has(path, wanted));
}

static int leads_to(int fd, const char* start) {
    char path[64];
    char target[256] = {0};
    sprintf(path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, start) == target;
}

int main(void) {
    int piped[2];
    int paired[2];
    sem_init(&started, 0, 0);
    const pid_t early = add_thread("early");
    const int event = eventfd(0, 0);
    CHECK(pipe(piped) == 0);

    TAKE_INPUT();
    CHECK(entries_in("/proc/self/task") == 2 && file_has("/proc/self/status", "\nThreads:\t2\n"));
    check_thread(early, "early");
    check_thread(add_thread("late"), "late");
    CHECK(entries_in("/proc/self/task") == 3 && file_has("/proc/self/status", "\nThreads:\t3\n"));

    // The standard three, the program's three, and the one that reads the list.
    CHECK(entries_in("/proc/self/fd") == 7 && socketpair(AF_UNIX, SOCK_STREAM, 0, paired) == 0);
    CHECK(leads_to(event, "anon_inode:[eventfd]") && leads_to(piped[0], "pipe:["));
    CHECK(leads_to(paired[0], "socket:[") && leads_to(epoll_create1(0), "anon_inode:[eventpoll]"));
    CHECK(close(event) == 0 && !leads_to(event, "") && entries_in("/dev/fd") == 9);

    char path[64];
    sprintf(path, "/dev/fd/%d", piped[1]);
    CHECK(takes(open(path, O_WRONLY), "by name") && gives(piped[0], "by name"));
    return 0;
}
