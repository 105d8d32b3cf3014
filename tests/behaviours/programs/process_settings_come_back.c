// mode: snapshot
// The same calls are made before the snapshot and after it, with other values.
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tests/behaviours/behaviour.h"

struct Settings {
    const char* name;
    const char* folder;
    rlim_t descriptors;
    int death_signal;
    int timer_slack;
    int is_reaper;
    mode_t mask;
    int niceness;
};

static int home;

static void apply(const struct Settings* wanted) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_ISSET(sched_getcpu(), &cores));
    CHECK(sched_setaffinity(getpid(), sizeof cores, &cores) == 0);
    const struct rlimit limit = {wanted->descriptors, 1000};
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setpriority(PRIO_PROCESS, 0, wanted->niceness) == 0);
    CHECK(prctl(PR_SET_NAME, wanted->name) == 0);
    CHECK(prctl(PR_SET_PDEATHSIG, wanted->death_signal) == 0);
    CHECK(prctl(PR_SET_TIMERSLACK, wanted->timer_slack) == 0);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, wanted->is_reaper) == 0);
    CHECK(mkdirat(home, wanted->folder, 0700) == 0);
    CHECK(fchdir(home) == 0 && chdir(wanted->folder) == 0);
    umask(wanted->mask);
}

static void expect(const struct Settings* wanted) {
    char text[4096];
    int value = 0;
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == wanted->descriptors);
    CHECK(FAILS(dup2(home, (int)wanted->descriptors), EBADF));
    CHECK(getpriority(PRIO_PROCESS, 0) == wanted->niceness);
    CHECK(prctl(PR_GET_NAME, text) == 0 && strcmp(text, wanted->name) == 0);
    CHECK(prctl(PR_GET_PDEATHSIG, &value) == 0 && value == wanted->death_signal);
    CHECK(prctl(PR_GET_TIMERSLACK) == wanted->timer_slack);
    CHECK(prctl(PR_GET_CHILD_SUBREAPER, &value) == 0 && value == wanted->is_reaper);
    CHECK(getcwd(text, sizeof text) && strcmp(strrchr(text, '/') + 1, wanted->folder) == 0);
    CHECK(umask(wanted->mask) == wanted->mask);
}

int main(void) {
    const int niceness = getpriority(PRIO_PROCESS, 0);
    const struct Settings early = {"early", "first", 200, SIGTERM, 60000, 0, 027, niceness};
    const struct Settings late = {"late", "second", 150, SIGHUP, 70000, 1, 077, 19};
    const pid_t process = getpid();
    const pid_t parent = getppid();
    home = open(".", O_RDONLY | O_DIRECTORY);
    apply(&early);

    TAKE_INPUT();
    CHECK(getpid() == process && gettid() == process && getppid() == parent);
    CHECK(kill(process, 0) == 0);
    expect(&early);
    apply(&late);
    expect(&late);
    return 0;
}
