// Does what its input starts with. The input is the last argument, or standard input.
#include <arpa/inet.h>
#include <setjmp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "tests/behaviours/behaviour.h"

static char input[4096];
static size_t size;

static const char* after(const char* word) {
    return strncmp(input, word, strlen(word)) == 0 ? input + strlen(word) : NULL;
}

static int is_translated(void) {
    return syscall(SYS_clone3, NULL, 0) == -1 && errno == ENOSYS;
}

static int can_connect(const char* port) {
    const struct sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {0}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr*)&address,
                   sizeof address) == 0;
}

/// Takes an edge a number of times that nothing can make repeat.
static void wobble(void) {
    const int file = open("/proc/sys/kernel/random/uuid", O_RDONLY);
    unsigned char text[8] = {0};
    CHECK(read(file, text, sizeof text) > 0);
    for (size_t i = 0; i < sizeof text; ++i) {
        if (text[i] % 2 == 0) spin(1L << (text[i] % 7));
    }
}

int main(int argc, char** argv) {
    const int file = argc > 1 ? open(argv[argc - 1], O_RDONLY) : STDIN_FILENO;
    if (file < 0) return 9;
    size = read(file, input, sizeof input - 1);
    const char* rest = NULL;
    if (after("crash")) write_to_null();
    if (after("traced") && is_translated()) write_to_null();
    if (after("masked")) *(volatile char*)(is_translated() | (input[6] & 1) ? NULL : input) = 1;
    if (after("hang")) pause();
    if (after("parent")) kill(getppid(), SIGKILL);
    if (after("wobble")) wobble();
    if (after("daemon") && fork() == 0 && setsid() > 0 && fork() == 0) pause();
    if (after("daemon")) pause();
    if (after("show")) printf("%s\n", argv[argc - 1]);
    if ((rest = after("write "))) return open(rest, O_WRONLY | O_CREAT, 0600) < 0;
    if ((rest = after("read "))) return open(rest, O_RDONLY) < 0;
    if ((rest = after("signal "))) return kill(atoi(rest), SIGCONT) != 0;
    if ((rest = after("connect "))) return !can_connect(rest);
    if ((rest = after("getenv "))) return puts(getenv(rest)) < 0;
    if ((rest = after("allocate "))) {
        return mmap(NULL, (size_t)atoi(rest) << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
                    0) == MAP_FAILED;
    }
    return 0;
}
