// hazards TRICK [ARGUMENT]: reads standard input, and does what a fuzzer's defaults must cope with.
#include <dlfcn.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/behaviours/behaviour.h"

static char input[64];
static void* volatile kept;

/// The optimiser can see nothing of it.
static char* block_of(size_t size) {
    kept = malloc(size);
    return kept;
}

static int send_to(const char* path) {
    struct sockaddr_un address = {AF_UNIX, {0}};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    const int own = socket(AF_UNIX, SOCK_DGRAM, 0);
    return sendto(own, "x", 1, MSG_DONTWAIT, (struct sockaddr*)&address, sizeof address) != 1 &&
           errno != EAGAIN;
}

static int talk_to_itself(void) {
    const struct sockaddr_un address = {AF_UNIX, "own"};
    CHECK(bind(socket(AF_UNIX, SOCK_DGRAM, 0), (const struct sockaddr*)&address, sizeof address) ==
          0);
    return send_to("own");
}

static int use_heap_correctly(const char* plugin) {
    for (size_t size = 1; size < 40; ++size) CHECK((uintptr_t)block_of(size) % 16 == 0);
    void (*release)(void*) = dlsym(dlopen(plugin, RTLD_NOW | RTLD_DEEPBIND), "release");
    release(block_of(5));
    return 0;
}

static int overrun_after(long blocks) {
    for (long i = 0; i < blocks; ++i) block_of(16);
    ((volatile char*)block_of(16))[16] = 1;
    return 0;
}

static int load_many(const char* folder) {
    char path[4096];
    for (int i = 0; i < 2100; ++i) {
        snprintf(path, sizeof path, "%s/%d.so", folder, i);
        CHECK(dlclose(dlopen(path, RTLD_NOW)) == 0);
    }
    return 0;
}

/// Each input takes the same edges, and only their counts tell a hang.
static int count_down(void) {
    spin((unsigned char)input[0] >> 4 == 15 ? 1L << 40 : 0);
    return 0;
}

/// No snapshot puts back what the kernel has counted.
static int notice_reuse(void) {
    char text[64] = {0};
    CHECK(read(open("/proc/self/io", O_RDONLY), text, sizeof text - 1) > 0);
    spin(atol(text + strlen("rchar: ")) % 97);
    return 0;
}

int main(int argc, char** argv) {
    CHECK(argc > 1 && read(STDIN_FILENO, input, sizeof input - 1) >= 0);
    const char* const trick = argv[1];
    const char* const argument = argv[argc - 1];
    if (strcmp(trick, "compare") == 0)
        return getenv(argument) != NULL && strcmp(input, getenv(argument)) == 0;
    if (strcmp(trick, "needs") == 0 && getenv(argument) != NULL && input[0] == 'x') write_to_null();
    if (strcmp(trick, "status") == 0) return atoi(input);
    if (strcmp(trick, "date") == 0) printf("%ld\n", time(NULL) / 1000);
    if (strcmp(trick, "send") == 0) return send_to(argument);
    if (strcmp(trick, "talk") == 0) return talk_to_itself();
    if (strcmp(trick, "chmod") == 0) return chmod(argument, 0777) != 0;
    if (strcmp(trick, "segment") == 0) printf("%d\n", shmget(IPC_PRIVATE, 12347, 0600));
    if (strcmp(trick, "remove") == 0) return shmctl(atoi(argument), IPC_RMID, NULL) != 0;
    if (strcmp(trick, "heap") == 0) return use_heap_correctly(argument);
    if (strcmp(trick, "overrun") == 0 && input[0] == 'x') return overrun_after(atol(argument));
    if (strcmp(trick, "load") == 0) return load_many(argument);
    if (strcmp(trick, "spin") == 0) spin(atol(argument));
    if (strcmp(trick, "count") == 0) return count_down();
    if (strcmp(trick, "reuse") == 0) return notice_reuse();
    if (strcmp(trick, "slow-crash") == 0 && input[0] == 'x') {
        spin(atol(argument));
        write_to_null();
    }
    return 0;
}
