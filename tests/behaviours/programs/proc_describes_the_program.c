// stepping: slow
// mode: snapshot
// arguments: word
// Every route to the process's folder in /proc shows the program, and nothing of its tracer.
#include <limits.h>
#include <sys/auxv.h>

#include "tests/behaviours/behaviour.h"

static char text[1 << 16];
static char program[PATH_MAX];
static char name[16];
static char** words;

/// Reads a file into `text`, and returns its size.
static size_t load(int folder, const char* route, const char* file) {
    char path[128];
    sprintf(path, "%s%s", route, file);
    FILE* const stream = fdopen(openat(folder, path, O_RDONLY), "r");
    CHECK(stream != NULL);
    const size_t size = fread(text, 1, sizeof text - 1, stream);
    text[size] = 0;
    CHECK(fclose(stream) == 0);
    return size;
}

static void check_link(int folder, const char* route) {
    char path[128];
    struct stat linked;
    struct stat real;
    sprintf(path, "%sexe", route);
    const ssize_t size = readlinkat(folder, path, text, sizeof text);
    CHECK(size == (ssize_t)strlen(program) && memcmp(text, program, size) == 0);
    CHECK(readlinkat(folder, path, text, 3) == 3 && stat(program, &real) == 0);
    CHECK(fstatat(folder, path, &linked, 0) == 0 && linked.st_ino == real.st_ino);
    const int fd = openat(folder, path, O_RDONLY);
    CHECK(fstat(fd, &linked) == 0 && linked.st_ino == real.st_ino && close(fd) == 0);
}

/// The rest of the line of `text` whose range holds the address.
static const char* mapping_of(const void* address) {
    static char rest[PATH_MAX];
    uintptr_t found = 0;
    // The count is fixed, so that the edges do not depend on the number of mappings.
    const char* line = text;
    for (int i = 0; i < 200; ++i) {
        char* end = NULL;
        const uintptr_t from = strtoul(line, &end, 16);
        const uintptr_t to = strtoul(end + (*end != 0), &end, 16);
        found |= (uintptr_t)end & -(uintptr_t)((uintptr_t)address - from < to - from);
        line = strchrnul(line, '\n');
        line += *line != 0;
    }
    CHECK(found != 0 && sscanf((const char*)found, " %4095[^\n]", rest) == 1);
    return rest;
}

static void check_maps(int folder, const char* route) {
    load(folder, route, "maps");
    const char* const code = mapping_of((const void*)check_link);
    CHECK(strncmp(code, "r-xp", 4) == 0 && strstr(code, program));
    CHECK(strstr(mapping_of(&folder), "[stack]") &&
          strstr(mapping_of((char*)sbrk(0) - 1), "[heap]"));
    CHECK(strstr(mapping_of((const void*)getauxval(AT_BASE)), "/ld-") != NULL);
    CHECK(!strstr(text, "branchfuzz-runtime") && !strstr(text, "rwx") && !strstr(text, "SYSV"));
}

static void check_route(int folder, const char* route) {
    check_link(folder, route);
    check_maps(folder, route);
    const size_t first = strlen(words[0]) + 1;
    CHECK(load(folder, route, "cmdline") == first + sizeof "word");
    CHECK(strcmp(text, words[0]) == 0 && strcmp(text + first, "word") == 0);

    const size_t size = load(folder, route, "auxv");
    const unsigned long kinds[] = {AT_ENTRY, AT_PHDR, AT_PHNUM, AT_BASE, AT_RANDOM, AT_EXECFN};
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; ++i) {
        const unsigned long entry[] = {kinds[i], getauxval(kinds[i])};
        CHECK(memmem(text, size, entry, sizeof entry) != NULL);
    }

    char wanted[64];
    sprintf(wanted, "%s\n", name);
    CHECK(load(folder, route, "comm") > 0 && strcmp(text, wanted) == 0);
    int length = sprintf(wanted, "%d (%s) R %d ", getpid(), name, getppid());
    CHECK(load(folder, route, "stat") > 0 && strncmp(text, wanted, length) == 0);
    length = sprintf(wanted, "Name:\t%s\n", name);
    CHECK(load(folder, route, "status") > 0 && strncmp(text, wanted, length) == 0);
    sprintf(wanted, "\nPid:\t%d\n", getpid());
    CHECK(strstr(text, wanted) && strstr(text, "\nThreads:\t1\n"));
}

static void check_routes(int own_folder) {
    char route[64];
    check_route(own_folder, "");
    check_route(AT_FDCWD, "/proc/self/");
    check_route(AT_FDCWD, "/proc/thread-self/");
    check_route(AT_FDCWD, "/proc//self/fd/../");
    sprintf(route, "/proc/%d/", getpid());
    check_route(AT_FDCWD, route);
    sprintf(route, "task/%d/", gettid());
    check_route(own_folder, route);
    const int proc = open("/proc", O_PATH);
    check_route(proc, "self/");
    CHECK(close(proc) == 0);
}

int main(int count, char** arguments) {
    words = arguments;
    CHECK(count == 2 && realpath(arguments[0], program));
    memcpy(name, strrchr(program, '/') + 1, sizeof name - 1);
    const int own_folder = open("/proc/self", O_RDONLY | O_DIRECTORY);
    check_routes(own_folder);

    TAKE_INPUT();
    check_routes(own_folder);
    CHECK(chdir("/proc/self") == 0);
    check_route(AT_FDCWD, "");
    return 0;
}
