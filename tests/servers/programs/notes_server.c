/* The example's protocol in each of the ways that servers are written: `notes_server STYLE
 * ENDPOINT`. */
#include <grp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "tests/servers/programs/sockets.h"

static struct Endpoint endpoint;
static int listener;
static char* own_path;

static int take_client(void) {
    const int fd = accept(listener, NULL, NULL);
    MUST(fd >= 0);
    return fd;
}

static void blocking(void) {
    for (;;) serve_whole(take_client());
}

static void short_reads(void) {
    for (;;) {
        struct Client client = {.fd = take_client()};
        say(client.fd, kGreeting);
        while (take_some(&client, 3) > 0) {
        }
        close(client.fd);
    }
}

/* One turn of an event loop with room for one client. Returns whether that is new. */
static bool handle(struct Client* client, bool listener_is_ready, bool client_is_ready) {
    ssize_t size = 1;
    while (client_is_ready && (size = take_some(client, kLongestLine)) > 0) {
    }
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        close(client->fd);
        client->fd = -1;
    }
    if (!listener_is_ready) return false;
    *client = (struct Client){.fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)};
    say(client->fd, kGreeting);
    return true;
}

static void with_poll(void) {
    for (struct Client client = {.fd = -1};;) {
        struct pollfd watched[] = {{listener, POLLIN, 0}, {client.fd, POLLIN, 0}};
        poll(watched, 2, 100);
        handle(&client, watched[0].revents != 0, watched[1].revents != 0);
    }
}

static void with_select(void) {
    for (struct Client client = {.fd = -1};;) {
        fd_set readable;
        FD_ZERO(&readable);
        FD_SET(listener, &readable);
        if (client.fd >= 0) FD_SET(client.fd, &readable);
        select(FD_SETSIZE, &readable, NULL, NULL, NULL);
        handle(&client, FD_ISSET(listener, &readable),
               client.fd >= 0 && FD_ISSET(client.fd, &readable));
    }
}

static void with_epoll(void) {
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN, {.fd = listener}});
    for (struct Client client = {.fd = -1};;) {
        struct epoll_event event;
        if (epoll_wait(set, &event, 1, 1000) != 1) continue;
        if (handle(&client, event.data.fd == listener, event.data.fd != listener)) {
            event = (struct epoll_event){EPOLLIN | EPOLLRDHUP | EPOLLET, {.fd = client.fd}};
            MUST(epoll_ctl(set, EPOLL_CTL_ADD, client.fd, &event) == 0);
        }
    }
}

/* It never blocks on a socket. */
static void napping(void) {
    fcntl(listener, F_SETFL, O_NONBLOCK);
    for (struct Client client = {.fd = -1};; usleep(2000)) {
        struct pollfd knock = {listener, POLLIN, 0};
        handle(&client, poll(&knock, 1, 0) == 1, client.fd >= 0);
    }
}

static void* serve_in_thread(void* fd) {
    serve_whole((int)(intptr_t)fd);
    return NULL;
}

static void start_thread(void* (*function)(void*), intptr_t argument) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, function, (void*)argument) == 0);
    pthread_detach(thread);
}

static void* keep_house(void* unused) {
    while (usleep(50000) == 0) {
    }
    return unused;
}

static void thread_each(void) {
    start_thread(keep_house, 0);
    for (;;) start_thread(serve_in_thread, take_client());
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;
static int queued = -1;

static void* work_in_pool(void* unused) {
    while (pthread_mutex_lock(&queue_lock) == 0) {
        while (queued < 0) pthread_cond_wait(&queue_changed, &queue_lock);
        const int fd = queued;
        queued = -1;
        pthread_mutex_unlock(&queue_lock);
        serve_whole(fd);
    }
    return unused;
}

static void thread_pool(void) {
    for (int i = 0; i < 3; ++i) start_thread(work_in_pool, 0);
    for (;;) {
        const int fd = take_client();
        pthread_mutex_lock(&queue_lock);
        queued = fd;
        pthread_cond_signal(&queue_changed);
        pthread_mutex_unlock(&queue_lock);
    }
}

static void reap(int signal) {
    (void)signal;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
}

static void fork_for_each(void (*child)(int fd)) {
    signal(SIGCHLD, reap);
    for (;;) {
        const int fd = take_client();
        if (fork() == 0) {
            close(listener);
            child(fd);
            _exit(0);
        }
        close(fd);
    }
}

static void process_each(void) {
    fork_for_each(serve_whole);
}

static void execute_for(int fd) {
    dup2(fd, STDIN_FILENO);
    close(fd);
    execl(own_path, own_path, "inetd", NULL);
}

static void inetd(void) {
    fork_for_each(execute_for);
}

/* The child that talks asks a privileged one about each line. */
static int monitor = -1;

static bool ask_monitor(struct Client* client, char* answer) {
    char verdict = 0;
    MUST(write(monitor, client->line, 1) == 1 && read(monitor, &verdict, 1) == 1);
    (void)answer;
    return false;
}

static void serve_separated(int fd) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const bool is_child = fork() == 0;
    close(ends[is_child ? 0 : 1]);
    if (is_child) {
        monitor = ends[1];
        extra_command = ask_monitor;
        serve_whole(fd);
        return;
    }
    close(fd);
    for (char byte = 0; read(ends[0], &byte, 1) == 1;) MUST(write(ends[0], &byte, 1) == 1);
}

static void separated(void) {
    fork_for_each(serve_separated);
}

static void process_pool(void) {
    for (int i = 0; i < 3; ++i) {
        if (fork() == 0) blocking();
    }
    while (wait(NULL) > 0) {
    }
}

/* The master accepts, and hands each client to a worker that it has started before. */
static void passing(void) {
    int ends[2];
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    const bool is_worker = fork() == 0;
    close(ends[is_worker ? 0 : 1]);
    for (int fd = -1;;) {
        char byte = 0;
        struct iovec part = {&byte, 1};
        union {
            struct cmsghdr header;
            char bytes[CMSG_SPACE(sizeof fd)];
        } control = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
        struct msghdr message = {NULL, 0, &part, 1, &control, sizeof control, 0};
        if (is_worker) {
            if (recvmsg(ends[1], &message, 0) != 1) return;
            memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
            serve_whole(fd);
        } else {
            fd = take_client();
            memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
            MUST(sendmsg(ends[0], &message, 0) == 1);
            close(fd);
        }
    }
}

static void as_daemon(void) {
    enum { kNobody = 65534 };
    const int log = open("/tmp/notes.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    MUST(daemon(0, 0) == 0);
    if (getuid() == 0) {
        MUST(setgroups(0, NULL) == 0 && setgid(kNobody) == 0 && setuid(kNobody) == 0);
        MUST(setuid(0) != 0);
    }
    for (;;) {
        serve_whole(take_client());
        MUST(write(log, "done\n", 5) == 5 && lseek(log, 0, SEEK_CUR) == 5);
        MUST(open("/tmp/notes.log", O_RDONLY) < 0 || getuid() != kNobody);
    }
}

static bool sleep_first(struct Client* client, char* answer) {
    usleep(20000);
    (void)client;
    (void)answer;
    return false;
}

static void sleepy(void) {
    extra_command = sleep_first;
    blocking();
}

/* The session id comes after some lines, whose number varies. */
static bool chatter(struct Client* client, char* answer) {
    unsigned char count = 0;
    MUST(getrandom(&count, 1, 0) == 1);
    for (count %= 4; count > 0; --count) say(client->fd, "message of the day\r\n");
    (void)answer;
    return false;
}

static void chatty(void) {
    extra_command = chatter;
    blocking();
}

static void with_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    for (struct Client client = {.fd = -1};;) {
        if (handle(&client, client.fd < 0, client.fd >= 0)) {
            fcntl(client.fd, F_SETOWN, getpid());
            fcntl(client.fd, F_SETFL, O_ASYNC | O_NONBLOCK);
        } else if (client.fd >= 0) {
            sigwaitinfo(&signals, NULL);
        }
    }
}

static void failing_daemon(void) {
    close(listener);
    MUST(daemon(0, 0) == 0);
    exit(5);
}

/* As a password hash does. */
static bool work_for_login(struct Client* client, char* answer) {
    for (volatile int i = 0; strncmp(client->line, "LOGIN", 5) == 0 && i < 3000000; ++i) {
    }
    (void)answer;
    return false;
}

static void slow_login(void) {
    extra_command = work_for_login;
    blocking();
}

/* FACTS tells what the socket says of itself, and FILE sends a megabyte. */
static bool tell_facts(struct Client* client, char* answer) {
    const int fd = client->fd;
    if (strncmp(client->line, "FILE", 4) == 0) {
        const int file = memfd_create("file", 0);
        off_t offset = 0;
        MUST(ftruncate(file, 1 << 20) == 0);
        while (sendfile(fd, file, &offset, 1 << 20) > 0) {
        }
        close(file);
        return snprintf(answer, kLongestLine, "OK %ld\r\n", (long)offset) > 0;
    }
    if (strncmp(client->line, "FACTS", 5) != 0) return false;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY);
    struct Endpoint own = {.size = sizeof own.address};
    struct Endpoint peer = own;
    MUST(getsockname(fd, &own.address.any, &own.size) == 0);
    MUST(getpeername(fd, &peer.address.any, &peer.size) == 0);
    const int asked[][2] = {{IPPROTO_TCP, TCP_NODELAY}, {SOL_SOCKET, SO_DOMAIN},
                            {SOL_SOCKET, SO_TYPE},      {SOL_SOCKET, SO_KEEPALIVE},
                            {SOL_SOCKET, SO_PROTOCOL},  {SOL_SOCKET, SO_ERROR},
                            {IPPROTO_IP, IP_TOS}};
    int size =
        snprintf(answer, kLongestLine, "OK %d:%d %s:%d", own.size, ntohs(own.address.v4.sin_port),
                 inet_ntoa(peer.address.v4.sin_addr), ntohs(peer.address.v4.sin_port));
    for (size_t i = 0; i < sizeof asked / sizeof *asked; ++i) {
        int value = -1;
        getsockopt(fd, asked[i][0], asked[i][1], &value, &(socklen_t){sizeof value});
        size += snprintf(answer + size, kLongestLine - size, " %d", value);
    }
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    MUST(sendto(fd, "+", 1, MSG_MORE, &peer.address.any, peer.size) == 1);
    return snprintf(answer + size, kLongestLine - size, " %d\r\n", info.tcpi_state) > 0;
}

static void with_facts(void) {
    set_option(listener, SOL_SOCKET, SO_KEEPALIVE);
    set_option(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT);
    extra_command = tell_facts;
    for (;;) {
        struct Client client = {.fd = take_client()};
        while (take_some(&client, kLongestLine) > 0) {
        }
        close(client.fd);
    }
}

/* It answers from the address that was asked, as a server on several must. */
static void datagrams(void) {
    const bool is_v4 = endpoint.address.any.sa_family == AF_INET;
    if (is_v4) set_option(listener, IPPROTO_IP, IP_PKTINFO);
    for (struct Session session = {0};;) {
        char line[kLongestLine] = "";
        char answer[kLongestLine];
        struct Endpoint peer;
        struct iovec part = {line, sizeof line - 1};
        _Alignas(struct cmsghdr) char control[64];
        struct mmsghdr one = {
            {&peer.address, sizeof peer.address, &part, 1, control, sizeof control, 0}, 0};
        MUST(recvmmsg(listener, &one, 1, 0, NULL) == 1);
        MUST(!is_v4 || one.msg_hdr.msg_controllen == CMSG_SPACE(sizeof(struct in_pktinfo)));
        carry_out(&session, line, answer);
        part = (struct iovec){answer, strlen(answer)};
        MUST(sendmsg(listener, &one.msg_hdr, 0) > 0);
    }
}

static void late(void) {
    usleep(500000);
    endpoint.type == SOCK_DGRAM ? datagrams() : blocking();
}

/* These two connect, and then take commands as a server would. */
static void dialling(void) {
    const int fd = socket(endpoint.address.any.sa_family, endpoint.type, 0);
    if (connect(fd, &endpoint.address.any, endpoint.size) != 0) exit(1);
    serve_whole(fd);
}

static void dialling_with_epoll(void) {
    const int set = epoll_create1(0);
    struct Client client = {
        .fd = socket(endpoint.address.any.sa_family, endpoint.type | SOCK_NONBLOCK, 0)};
    if (connect(client.fd, &endpoint.address.any, endpoint.size) != 0 && errno != EINPROGRESS)
        exit(1);
    struct epoll_event event = {EPOLLOUT, {0}};
    epoll_ctl(set, EPOLL_CTL_ADD, client.fd, &event);
    if (epoll_wait(set, &event, 1, -1) != 1 || (event.events & EPOLLERR) != 0) exit(1);
    say(client.fd, kGreeting);
    event.events = EPOLLIN;
    epoll_ctl(set, EPOLL_CTL_MOD, client.fd, &event);
    while (client.fd >= 0 && epoll_wait(set, &event, 1, -1) == 1) handle(&client, false, true);
}

static const struct {
    const char* name;
    void (*serve)(void);
} kStyles[] = {{"blocking", blocking},
               {"short-reads", short_reads},
               {"poll", with_poll},
               {"select", with_select},
               {"epoll", with_epoll},
               {"napping", napping},
               {"thread-each", thread_each},
               {"thread-pool", thread_pool},
               {"process-each", process_each},
               {"process-pool", process_pool},
               {"inetd", inetd},
               {"separated", separated},
               {"passing", passing},
               {"daemon", as_daemon},
               {"failing-daemon", failing_daemon},
               {"signals", with_signals},
               {"late", late},
               {"chatty", chatty},
               {"sleepy", sleepy},
               {"slow-login", slow_login},
               {"facts", with_facts},
               {"datagrams", datagrams},
               {"dialling", dialling},
               {"dialling-epoll", dialling_with_epoll}};

static void start_listening(void) {
    const int family = endpoint.address.any.sa_family;
    /* As many do, it first sees whether another copy is running. */
    const int probe = socket(family, SOCK_STREAM, 0);
    if (connect(probe, &endpoint.address.any, endpoint.size) == 0) exit(3);
    close(probe);
    listener = socket(family, endpoint.type, 0);
    if (bind(listener, &endpoint.address.any, endpoint.size) != 0) exit(4);
    MUST(endpoint.type == SOCK_DGRAM || listen(listener, 8) == 0);
}

int main(int argc, char** argv) {
    if (argc == 2) {
        serve_whole(STDIN_FILENO);
        return 0;
    }
    MUST(argc == 3);
    own_path = argv[0];
    endpoint = parse_endpoint(argv[2]);
    if (strcmp(argv[1], "datagrams") == 0) endpoint.type = SOCK_DGRAM;
    if (strncmp(argv[1], "dialling", 8) != 0) start_listening();
    for (size_t i = 0; i < sizeof kStyles / sizeof *kStyles; ++i) {
        if (strcmp(argv[1], kStyles[i].name) == 0) kStyles[i].serve();
    }
    return 0;
}
