// The steps that move data.
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "tests/kernel/random_calls/calls.h"

enum { kLargest = 512 };

static int kind_at(int fd) {
    return fd >= 0 && fd < kEndFd ? kind_of[fd] : 0;
}

static bool is_blocking(int fd) {
    return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0;
}

static int events_of(int fd, short wanted) {
    struct pollfd watched = {fd, wanted, 0};
    poll(&watched, 1, 0);
    return watched.revents;
}

static bool could_block(int fd, short wanted) {
    return is_blocking(fd) && (events_of(fd, wanted) & (wanted | POLLHUP)) == 0;
}

/// Two pieces that lie end to end.
static void split(char* buffer, size_t size, struct iovec pieces[2]) {
    const size_t first = buffer == NULL ? 0 : (size_t)below((int)size + 1);
    pieces[0] = (struct iovec){buffer, first};
    pieces[1] = (struct iovec){buffer == NULL ? NULL : buffer + first, size - first};
}

void write_some(void) {
    const int fd = pick(kAnyKind & ~(kTimerfd | kSignalfd | kEpoll));
    char bytes[kLargest];
    size_t size = ONE_OF(0, 1, 8, 20, 100, 300);
    for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = (char)('a' + below(26));
    if (kind_at(fd) == kEventfd) {
        // An eventfd that is ready for writing has room for 1, and perhaps no more.
        const uint64_t count = is_blocking(fd) ? 1 : ONE_OF(0, 1, 1, 2, 5, -3, -2, -1);
        memcpy(bytes, &count, sizeof count);
        size = errs() ? 7 : sizeof count;
    }
    if (could_block(fd, POLLOUT)) return;

    char* const data = errs() ? NULL : bytes;
    struct iovec pieces[2];
    split(data, size, pieces);
    const int flags = some_of(MSG_DONTWAIT | MSG_NOSIGNAL);
    const struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
    const bool as_socket = (kind_at(fd) & kSockets) != 0 || errs();
    const int way = kind_at(fd) == kEventfd ? 0 : below(as_socket ? 4 : 2);
    switch (way) {
        case 0: logged(write(fd, data, size), "write(%d, %zu)", fd, size); break;
        case 1: logged(writev(fd, pieces, 2), "writev(%d, %zu)", fd, size); break;
        case 2: logged(send(fd, data, size, flags), "send(%d, %zu, %#x)", fd, size, flags); break;
        default: logged(sendmsg(fd, &message, flags), "sendmsg(%d, %zu, %#x)", fd, size, flags);
    }
    if (data == NULL) printf(" from null");
}

static void log_content(int kind, const char* bytes, size_t size) {
    if (kind == kSignalfd) {
        for (struct signalfd_siginfo info; size >= sizeof info; size -= sizeof info) {
            memcpy(&info, bytes, sizeof info);
            printf(" [signal %u, code %d, value %d]", info.ssi_signo, info.ssi_code, info.ssi_int);
            bytes += sizeof info;
        }
    } else if ((kind & (kEventfd | kTimerfd)) != 0) {
        uint64_t count = 0;
        memcpy(&count, bytes, sizeof count);
        printf(" [%lu]", count);
    } else {
        unsigned sum = 0;
        for (size_t i = 0; i < size; ++i) sum = (sum * 31) + (unsigned char)bytes[i];
        printf(" [sum %x]", sum);
    }
}

void read_some(void) {
    const int fd = pick(kAnyKind & ~kEpoll);
    const size_t size = ONE_OF(0, 1, 8, 8, 30, 128, 300, kLargest);
    if (could_block(fd, POLLIN)) return;

    char bytes[kLargest] = {0};
    char* const data = errs() ? NULL : bytes;
    struct iovec pieces[2];
    split(data, size, pieces);
    const int flags = (int)ONE_OF(0, 0, MSG_DONTWAIT, MSG_PEEK, MSG_TRUNC);
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
    const bool as_socket = (kind_at(fd) & kSockets) != 0 || errs();
    long got = 0;
    switch (below(as_socket ? 4 : 2)) {
        case 0: got = logged(read(fd, data, size), "read(%d, %zu)", fd, size); break;
        case 1: got = logged(readv(fd, pieces, 2), "readv(%d, %zu)", fd, size); break;
        case 2:
            got = logged(recv(fd, data, size, flags), "recv(%d, %zu, %#x)", fd, size, flags);
            break;
        default:
            got = logged(recvmsg(fd, &message, flags), "recvmsg(%d, %zu, %#x)", fd, size, flags);
            printf(" [flags %#x]", message.msg_flags);
    }
    if (data == NULL) printf(" to null");
    if (got > 0) log_content(kind_at(fd), bytes, (size_t)got < size ? (size_t)got : size);
}

void shut_socket_down(void) {
    const int fd = pick(kSockets);
    const int how = errs() ? 3 : (int)ONE_OF(SHUT_RD, SHUT_WR, SHUT_WR, SHUT_RDWR);
    logged(shutdown(fd, how), "shutdown(%d, %d)", fd, how);
}

void move_in_file(void) {
    const int fd = pick(kFile | kMemfd);
    const int offset = below(400) - 40;
    const int whence = below(3);
    char bytes[8] = "written";
    switch (below(4)) {
        case 0: logged(lseek(fd, offset, whence), "lseek(%d, %d, %d)", fd, offset, whence); break;
        case 1: logged(ftruncate(fd, offset), "ftruncate(%d, %d)", fd, offset); break;
        case 2:
            logged(pwrite(fd, bytes, sizeof bytes, offset), "pwrite(%d, %d)", fd, offset);
            break;
        default:
            logged(pread(fd, bytes, sizeof bytes, offset), "pread(%d, %d)", fd, offset);
            log_content(kFile, bytes, sizeof bytes);
    }
}

void send_signal(void) {
    const int signal = (int)ONE_OF(SIGUSR1, SIGUSR2, SIGRTMIN);
    const union sigval value = {below(100)};
    switch (below(3)) {
        case 0: logged(raise(signal), "raise(%d)", signal); break;
        case 1: logged(kill(getpid(), signal), "kill(%d)", signal); break;
        default:
            logged(sigqueue(getpid(), signal, value), "sigqueue(%d, %d)", signal, value.sival_int);
    }
}

void flood(int reader, int writer) {
    static char page[4096];
    long held = 0;
    long moved = 0;
    while ((moved = write(writer, page, sizeof page)) > 0) held += moved;
    logged(moved, "write(%d) until full", writer);
    printf(" [events %#x]", events_of(writer, POLLOUT));
    if (kind_at(writer) == kPipe) printf(" [holds %ld]", held);
    while ((moved = read(reader, page, sizeof page)) > 0) held -= moved;
    logged(moved, "read(%d) until empty", reader);
    printf(" [events %#x] [lost %ld]", events_of(writer, POLLOUT), held);
}
