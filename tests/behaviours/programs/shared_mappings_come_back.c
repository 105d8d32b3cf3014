// mode: snapshot
// A mapping and its file stay one thing, and both are as they were at the snapshot.
#include "tests/behaviours/behaviour.h"

enum { kPage = 4096, kSize = 3 * kPage };

static char* map_shared(int fd) {
    CHECK(fd == -1 || ftruncate(fd, kSize) == 0);
    char* const memory = mmap(NULL, kSize, PROT_READ | PROT_WRITE,
                              MAP_SHARED | (fd == -1 ? MAP_ANONYMOUS : 0), fd, 0);
    CHECK(memory != MAP_FAILED);
    memory[0] = 'e';
    return memory;
}

static void check_and_change(int fd, volatile char* memory) {
    char byte = 0;
    CHECK(lseek(fd, 0, SEEK_END) == kSize);
    CHECK(memory[0] == 'e' && memory[kPage] == 0 && memory[2 * kPage] == 0);
    CHECK(pread(fd, &byte, 1, 0) == 1 && byte == 'e');
    memory[0] = memory[kPage] = 'm';
    CHECK(pread(fd, &byte, 1, kPage) == 1 && byte == 'm');
    CHECK(pwrite(fd, "w", 1, 2 * kPage) == 1 && memory[2 * kPage] == 'w');
}

int main(void) {
    const int file = open("table", O_RDWR | O_CREAT | O_EXCL, 0600);
    const int memory_file = memfd_create("table", 0);
    char* const of_file = map_shared(file);
    char* const of_memory_file = map_shared(memory_file);
    const volatile char* const second_view = map_shared(memory_file);
    char* const anonymous = map_shared(-1);

    TAKE_INPUT();
    CHECK(second_view[kPage] == 0 && anonymous[0]++ == 'e' && anonymous[kPage]++ == 0);
    check_and_change(file, of_file);
    check_and_change(memory_file, of_memory_file);
    CHECK(second_view[kPage] == 'm' && msync(of_file, kSize, MS_SYNC) == 0);
    CHECK(ftruncate(file, kPage) == 0 && unlink("table") == 0);
    return munmap(of_memory_file, kSize);
}
