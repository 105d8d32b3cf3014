#include "tests/behaviours/behaviour.h"

static void read_past_end(int fd) {
    char byte = 0;
    for (int i = 0; i < 40; ++i) CHECK(read(fd, &byte, 1) == 0);
}

static void expect_one_more(int fd) {
    char bytes[2];
    CHECK(read(fd, bytes, sizeof bytes) == 1);
    read_past_end(fd);
}

int main(void) {
    TAKE_INPUT();
    const int writer = open("growing", O_WRONLY | O_CREAT | O_APPEND, 0600);
    const int reader = open("growing", O_RDONLY);
    read_past_end(reader);
    CHECK(read(reader, (void*)-4096L, 1) == -1 && errno == EFAULT);
    read_past_end(reader);

    CHECK(write(writer, "a", 1) == 1);
    expect_one_more(reader);
    CHECK(ftruncate(writer, 2) == 0);
    expect_one_more(reader);
    CHECK(lseek(dup(reader), -1, SEEK_CUR) == 1);
    expect_one_more(reader);

    const pid_t child = fork();
    if (child == 0) _exit(usleep(1000) == 0 && write(writer, "b", 1) == 1 ? 0 : 1);
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    expect_one_more(reader);

    CHECK(dup2(open("/dev/zero", O_RDONLY), reader) == reader);
    CHECK(read(reader, &status, 1) == 1);
    return 0;
}
