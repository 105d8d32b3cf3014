// A server on TCP port 7000. A long name overwrites its callback, which a later message calls.
#include <netinet/in.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

static struct {
    char name[16];
    void (*volatile greet)(int);
} session;

static void say_hello(int peer) {
    if (write(peer, "hello\n", 6) < 0) _exit(1);
}

__attribute__((noinline)) static void set_name(const char* name, ssize_t size) {
    volatile char* const to = (char*)&session;
    for (ssize_t i = 0; i < size && i < (ssize_t)sizeof session; ++i) to[i] = name[i];
}

int main(void) {
    const struct sockaddr_in address = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}, {0}};
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (const struct sockaddr*)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0)
        return 1;
    for (;;) {
        const int peer = accept(listener, NULL, NULL);
        char message[64];
        session.greet = say_hello;
        for (ssize_t size = 0; (size = read(peer, message, sizeof message)) > 0;) {
            if (message[0] == 'N') set_name(message + 1, size - 1);
            (message[0] == 'G' ? session.greet : say_hello)(peer);
        }
        close(peer);
    }
}
