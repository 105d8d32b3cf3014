// Does some work in the way that its argument, or else its input, names.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sum;

static void* work(void* rounds) {
    for (long i = 0; i < (long)rounds; ++i) {
        if (i % 3 == 0) ++sum;
    }
    return NULL;
}

static void on_signal(int number) {
    if (number == SIGUSR1) work((void*)17);
}

int main(int argc, char** argv) {
    char input[16] = "";
    const char* way = argc > 1 || read(0, input, sizeof input - 1) < 0 ? argv[1] : input;
    if (strcmp(way, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void*)1000);
        work((void*)500);
        pthread_join(thread, NULL);
    } else if (strcmp(way, "fork") == 0 || strcmp(way, "exec") == 0) {
        if (fork() == 0) {
            if (way[0] == 'e') execl("/bin/true", "true", NULL);
            work((void*)70);
            _exit(0);
        }
        wait(NULL);
    } else if (strcmp(way, "dlopen") == 0) {
        const char* (*version)(void) = dlsym(dlopen("libz.so.1", RTLD_NOW), "zlibVersion");
        version();
    } else if (strcmp(way, "signal") == 0) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (strcmp(way, "long") == 0) {
        work((void*)150000);
    } else if (strcmp(way, "crash") == 0) {
        if (sum == 0 && getpid() > 0) __builtin_trap();
    }
    work((void*)5);
    return 0;
}
