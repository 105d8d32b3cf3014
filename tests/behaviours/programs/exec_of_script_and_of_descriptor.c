// output: native
#include "tests/behaviours/behaviour.h"

static void run(const char* text) {
    const int script = open("script", O_WRONLY | O_CREAT | O_TRUNC, 0700);
    CHECK(write(script, text, strlen(text)) > 0 && close(script) == 0);
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) _exit(execl("./script", "name", "last", NULL) < 0 ? errno : 0);
    printf("status %d\n", await(child));
}

int main(void) {
    run("#!/bin/echo  one argument \n");
    run("#!/bin/sh\necho \"$0\" \"$1\" | tr a-z A-Z; exit 4\n");
    run("#!/no/such/interpreter\n");
    run("no program\n");
    fflush(stdout);
    char* arguments[] = {"echo", "by descriptor", NULL};
    return fexecve(open("/bin/echo", O_RDONLY | O_CLOEXEC), arguments, environ);
}
