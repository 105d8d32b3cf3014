// A program and a harness, which does some work in the way that its argument, or else its input,
// names.
#include <asm/prctl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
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

static void on_step(int number) {
    _exit(number);
}

static void work_in(const char* way) {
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
        void* const library = dlopen("libz.so.1", RTLD_NOW);
        const char* (*version)(void) = dlsym(library, "zlibVersion");
        version();
        dlclose(library);
    } else if (strcmp(way, "signal") == 0) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (strcmp(way, "gs") == 0) {
        static long block = 23;
        long rounds = 0;
        syscall(SYS_arch_prctl, ARCH_SET_GS, &block);
        getpid();
        __asm__ volatile("mov %%gs:0, %0" : "=r"(rounds));
        work((void*)rounds);
    } else if (strcmp(way, "step") == 0) {
        signal(SIGTRAP, on_step);
        __asm__ volatile("pushf; orl $0x100, (%%rsp); popf; nop; nop" : : : "cc");
    } else if (strcmp(way, "clock") == 0) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        _exit((int)(now.tv_sec / 60 % 251));
    } else if (strcmp(way, "long") == 0) {
        work((void*)150000);
    } else if (strcmp(way, "crash") == 0) {
        if (sum == 0 && getpid() > 0) __builtin_trap();
    }
    work((void*)5);
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    char way[16] = "";
    memcpy(way, data, size < sizeof way ? size : sizeof way - 1);
    work_in(way);
    return 0;
}

int main(int argc, char** argv) {
    char input[16] = "";
    work_in(argc > 1 || read(0, input, sizeof input - 1) < 0 ? argv[1] : input);
    return 0;
}
