// mode: snapshot
// Changes all that a snapshot restores, after checking that the last run's changes are gone.
#include <xmmintrin.h>

#include "tests/behaviours/behaviour.h"

enum { kPage = 4096 };

static volatile int data = 7;
static char bss[64 * kPage];
static __thread int own = 3;

static void on_signal(int number) {
    data = number;
}

static int deep(int depth) {
    volatile char frame[kPage];
    frame[0] = 1;
    return depth == 0 ? 0 : deep(depth - 1) + frame[0];
}

int main(void) {
    char* const kept =
        mmap(NULL, 4 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char* const heap = sbrk(8 * kPage);
    const int file = open("/proc/version", O_RDONLY);
    strcpy(kept, "kept");
    strcpy(heap + (6 * kPage), "heap");
    umask(022);

    char input[8];
    CHECK(read(STDIN_FILENO, input, sizeof input) == 5);
    CHECK(data == 7 && own == 3 && bss[40 * kPage] == 0 && _mm_getcsr() == 0x1f80);
    CHECK(strcmp(kept, "kept") == 0 && kept[2 * kPage] == 0 &&
          strcmp(heap + (6 * kPage), "heap") == 0);
    CHECK(sbrk(0) == heap + (8 * kPage) && umask(077) == 022);
    CHECK(lseek(file, 0, SEEK_CUR) == 0 && fcntl(file, F_GETFD) == 0 && dup(file) == file + 1);
    CHECK(fcntl(130, F_GETFD) == -1 && access("left", F_OK) != 0 &&
          write(STDOUT_FILENO, "x", 1) == 1);
    sigset_t all;
    sigset_t blocked;
    sigfillset(&all);
    CHECK(signal(SIGUSR1, on_signal) == SIG_DFL && sigprocmask(SIG_BLOCK, &all, &blocked) == 0);
    CHECK(!sigismember(&blocked, SIGUSR2));
    char* const fresh = mmap((void*)0x10000000, kPage, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    CHECK(fresh != MAP_FAILED && fresh[0] == 0);

    data = own = 1;
    fresh[0] = kept[2 * kPage] = 1;
    // The kernel's writes count too.
    CHECK(read(file, &bss[40 * kPage], 4) == 4 && deep(20) == 20);
    CHECK(munmap(kept, kPage) == 0 && close(creat("left", 0600)) == 0);
    sbrk(-4 * kPage);
    sbrk(64 * kPage);
    CHECK(heap[6 * kPage] == 0 && heap[50 * kPage]++ == 0);
    _mm_setcsr(0x9f80);
    CHECK(fcntl(file, F_SETFD, FD_CLOEXEC) == 0 && close(STDIN_FILENO) + close(STDOUT_FILENO) == 0);
    return 0;
}
