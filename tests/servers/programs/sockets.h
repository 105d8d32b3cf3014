/* What the test servers share. An endpoint is written as --socket takes it. */
#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "harnesses/notes_protocol.h"

/* What goes wrong here is a crash of its own kind, which no test expects. */
#define MUST(condition)                                  \
    do {                                                 \
        if (!(condition)) {                              \
            fprintf(stderr, "failed: %s\n", #condition); \
            abort();                                     \
        }                                                \
    } while (0)

struct Endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    } address;
    socklen_t size;
    int type;
};

/* HOST in the environment replaces 127.0.0.1. */
static struct Endpoint parse_endpoint(const char* text) {
    struct Endpoint endpoint = {.type = strncmp(text, "udp:", 4) == 0 ? SOCK_DGRAM : SOCK_STREAM};
    const char* const rest = strchr(text, ':') + 1;
    const char* const given = getenv("HOST");
    const char* const host = given != NULL ? given : "127.0.0.1";
    if (strncmp(text, "unix:", 5) == 0) {
        struct sockaddr_un* const local = &endpoint.address.local;
        local->sun_family = AF_UNIX;
        snprintf(local->sun_path, sizeof local->sun_path, "%s", rest);
        endpoint.size = sizeof local->sun_family + strlen(rest);
        if (rest[0] == '@') local->sun_path[0] = 0;
        return endpoint;
    }
    const bool is_v6 = strchr(host, ':') != NULL;
    endpoint.address.any.sa_family = is_v6 ? AF_INET6 : AF_INET;
    endpoint.address.v4.sin_port = htons(strtol(rest, NULL, 10));
    endpoint.size = is_v6 ? sizeof endpoint.address.v6 : sizeof endpoint.address.v4;
    MUST(is_v6 ? inet_pton(AF_INET6, host, &endpoint.address.v6.sin6_addr) == 1
               : inet_pton(AF_INET, host, &endpoint.address.v4.sin_addr) == 1);
    return endpoint;
}

static void set_option(int fd, int level, int name) {
    const int on = 1;
    MUST(setsockopt(fd, level, name, &on, sizeof on) == 0);
}

struct Client {
    int fd;
    struct Session session;
    size_t used;
    char line[kLongestLine];
};

static void say(int fd, const char* text) {
    send(fd, text, strlen(text), MSG_NOSIGNAL);
}

/* Called for each line before it is carried out. It may fill in the answer, and then returns true.
 */
static bool (*extra_command)(struct Client* client, char* answer);

/* Reads at most `most` bytes once. Returns what read does, but 0 after QUIT. */
static ssize_t take_some(struct Client* client, size_t most) {
    char bytes[kLongestLine];
    const ssize_t size = read(client->fd, bytes, most < sizeof bytes ? most : sizeof bytes);
    for (ssize_t i = 0; i < size && !client->session.has_quit; ++i) {
        client->line[client->used++] = bytes[i];
        if (bytes[i] != '\n' && client->used + 1 < sizeof client->line) continue;
        client->line[client->used] = 0;
        client->used = 0;
        char answer[kLongestLine];
        if (extra_command == NULL || !extra_command(client, answer))
            carry_out(&client->session, client->line, answer);
        say(client->fd, answer);
    }
    return client->session.has_quit ? 0 : size;
}

static void serve_whole(int fd) {
    struct Client client = {.fd = fd};
    say(fd, kGreeting);
    while (take_some(&client, kLongestLine) > 0) {
    }
    close(fd);
}
