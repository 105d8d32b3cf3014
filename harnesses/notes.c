/* An example of a server to fuzz: `notes PORT`. It listens on loopback, and forks for each client.
 */
#include <netinet/in.h>
#include <signal.h>
#include <unistd.h>

#include "notes_protocol.h"

static void serve(int client) {
    struct Session session = {0};
    FILE* const requests = fdopen(client, "r");
    if (requests == NULL) return;
    dprintf(client, "%s", kGreeting);
    char line[kLongestLine];
    char answer[kLongestLine];
    while (!session.has_quit && fgets(line, sizeof line, requests) != NULL) {
        carry_out(&session, line, answer);
        dprintf(client, "%s", answer);
    }
    fclose(requests);
}

int main(int argc, char** argv) {
    if (argc != 2) {
        fputs("usage: notes PORT\n", stderr);
        return 2;
    }
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(strtol(argv[1], NULL, 10)),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 ||
        listen(listener, 8) != 0) {
        perror("notes");
        return 1;
    }
    signal(SIGCHLD, SIG_IGN);
    for (;;) {
        const int client = accept(listener, NULL, NULL);
        if (client < 0) continue;
        if (fork() == 0) {
            close(listener);
            serve(client);
            return 0;
        }
        close(client);
    }
}
