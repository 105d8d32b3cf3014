// mode: snapshot
// output: repeats
// tracers: translated
// Libraries parse these files as they start, so their figures must not change a run's edges.
#include "tests/behaviours/behaviour.h"

static void show(int fd) {
    static char text[1 << 18];
    const ssize_t size = pread(fd, text, sizeof text, 0);
    CHECK(size > 0 && write(STDOUT_FILENO, text, size) == size);
}

int main(void) {
    const int kept = open("/proc/uptime", O_RDONLY);
    char before[64] = {0};
    char after[64] = {0};
    CHECK(read(kept, before, sizeof before - 1) > 0);

    TAKE_INPUT();
    const char* const paths[] = {"/proc/meminfo",       "/proc/cpuinfo", "/proc/stat",
                                 "/proc/loadavg",       "/proc/uptime",  "/proc/mounts",
                                 "/proc/self/mountinfo"};
    for (size_t i = 0; i < sizeof paths / sizeof paths[0]; ++i) show(open(paths[i], O_RDONLY));
    const int node = open("/sys/devices/system/node/node0/meminfo", O_RDONLY);
    if (node >= 0) show(node);
    char status[4096] = {0};
    CHECK(read(open("/proc/self/status", O_RDONLY), status, sizeof status - 1) > 0);
    printf("%.20s %.30s", strstr(status, "VmRSS"), strstr(status, "voluntary"));

    // A file that is kept open follows the clock.
    sleep(2);
    CHECK(pread(kept, after, sizeof after - 1, 0) > 0 &&
          strtol(after, NULL, 10) == strtol(before, NULL, 10) + 2);
    return 0;
}
