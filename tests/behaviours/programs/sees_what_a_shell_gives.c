// output: native
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "tests/behaviours/behaviour.h"

int main(int argc, char** argv) {
    for (int fd = 0; fd < 1024; ++fd) {
        if (fcntl(fd, F_GETFD) != -1) printf("descriptor %d\n", fd);
    }
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int signal = 1; signal < 32; ++signal) {
        struct sigaction action;
        CHECK(sigaction(signal, NULL, &action) == 0);
        CHECK(action.sa_handler == SIG_DFL && !sigismember(&blocked, signal));
    }
    printf("PATH %s\n", getenv("PATH"));
    CHECK(getenv("HOME") != NULL && getenv("PWD") != NULL);

    char text[3][1024] = {{0}};
    CHECK(readlink("/proc/self/exe", text[0], 1023) > 0 && prctl(PR_GET_NAME, text[1]) == 0);
    CHECK(read(open("/proc/self/cmdline", O_RDONLY), text[2], 1023) > 0);
    printf("%d %s %s %s %s %s\n", argc, argv[0], text[0], text[1], text[2],
           (char*)getauxval(AT_EXECFN));
    return 0;
}
