// The baseline: a native fork server with no tracing, of the kind that AFL links into a program.
// Preloaded, it forks before main once for each byte on descriptor 3, and answers on descriptor 4.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int (*Main)(int, char**, char**);
typedef int (*StartMain)(Main, int, char**, void*, void*, void*, void*);

int __libc_start_main(Main program, int argc, char** argv, void* init, void* fini,
                      void* loader_fini, void* stack_end) {
    const StartMain start = (StartMain)dlsym(RTLD_NEXT, "__libc_start_main");
    char request = 0;
    while (read(3, &request, 1) == 1) {
        const pid_t child = fork();
        if (child == 0) {
            close(3);
            close(4);
            return start(program, argc, argv, init, fini, loader_fini, stack_end);
        }
        int status = 0;
        if (waitpid(child, &status, 0) < 0 || write(4, &status, sizeof status) < 0) break;
    }
    _exit(0);
}
