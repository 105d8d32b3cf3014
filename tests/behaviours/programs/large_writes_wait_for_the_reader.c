// mode: snapshot
// One write holds more than a pipe or a socket does. Some are half done at the snapshot.
#include <sys/socket.h>

#include "tests/behaviours/behaviour.h"

enum { kSize = 1 << 20 };

static char sent[kSize], received[kSize];

static void* send_all(void* argument) {
    const int fd = (int)(intptr_t)argument;
    const ssize_t size = write(fd, sent, kSize);
    CHECK(close(fd) == 0);
    return (void*)size;
}

static void receive_all(int fd, pthread_t writer) {
    FILE* const stream = fdopen(fd, "r");
    memset(received, 0, kSize);
    CHECK(fread(received, 1, kSize, stream) == kSize && fgetc(stream) == EOF);
    CHECK(result_of(writer) == kSize && memcmp(sent, received, kSize) == 0 && fclose(stream) == 0);
}

int main(void) {
    // A period that divides no buffer's size shows bytes that are lost or sent twice.
    for (int at = 0; at + 1001 < kSize; at += 1001) sprintf(sent + at, "%d", at);
    int piped[2];
    int paired[2];
    CHECK(pipe(piped) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, paired) == 0);
    const pthread_t to_pipe = start_thread(send_all, piped[1]);
    const pthread_t to_socket = start_thread(send_all, paired[1]);
    let_others_run();

    TAKE_INPUT();
    receive_all(piped[0], to_pipe);
    receive_all(paired[0], to_socket);

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, paired) == 0);
    pthread_t writer = start_thread(send_all, paired[1]);
    CHECK(recv(paired[0], received, kSize, MSG_WAITALL) == kSize && result_of(writer) == kSize);

    // A write whose reader leaves says how far it got.
    block_signal(SIGPIPE);
    CHECK(pipe(piped) == 0);
    writer = start_thread(send_all, piped[1]);
    CHECK(read(piped[0], received, 1) == 1 && close(piped[0]) == 0);
    const intptr_t part = result_of(writer);
    CHECK(part > 0 && part < kSize);
    return 0;
}
