/// The baseline for servers, which owes nothing to branchfuzz. It starts the server for each input,
/// in a network namespace of its own.
///
///   plain_client tcp|udp PORT SECONDS FOLDER SERVER...
///
/// It sends the inputs in FOLDER with no delay for so long, and prints the runs a second. With 0
/// seconds it sends each once, waits for every answer, and prints those.
#include <fcntl.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

namespace {

using Time = std::chrono::steady_clock;
using Messages = std::vector<std::string>;

[[noreturn]] void fail(const char* what) {
    std::perror(what);
    std::exit(2);
}

void enter_own_network() {
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWNET | CLONE_NEWUSER) != 0) fail("unshare");
    ifreq request{};
    std::string("lo").copy(request.ifr_name, sizeof request.ifr_name);
    request.ifr_flags = IFF_UP;
    const int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (any < 0 || ioctl(any, SIOCSIFFLAGS, &request) != 0) fail("loopback");
    std::ofstream("/proc/sys/net/ipv4/tcp_max_tw_buckets") << 0;
}

std::vector<Messages> read_inputs(const char* folder) {
    std::vector<Messages> inputs;
    for (const auto& path :
         std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
        std::ifstream file(path, std::ios::binary);
        Messages messages;
        for (std::uint32_t size = 0; file.read(reinterpret_cast<char*>(&size), sizeof size);)
            file.read(messages.emplace_back(size, 0).data(), size);
        if (!messages.empty()) inputs.push_back(std::move(messages));
    }
    return inputs;
}

pid_t start(char** command) {
    const pid_t server = vfork();  // NOLINT(*-vfork): a baseline should be quick
    if (server != 0) return server;
    // NOLINTBEGIN(*unix.Vfork)
    setsid();
    const int nowhere = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) dup2(nowhere, fd);
    execvp(command[0], command);
    _exit(1);
    // NOLINTEND(*unix.Vfork)
}

/// Until it is silent for so long, or has closed.
std::string receive(int fd, int milliseconds, bool stops_at_first) {
    std::string heard;
    std::string piece(1 << 16, 0);
    for (pollfd asked{fd, POLLIN, 0}; poll(&asked, 1, milliseconds) == 1;) {
        const ssize_t size = recv(fd, piece.data(), piece.size(), 0);
        if (size > 0) heard.append(piece, 0, size);
        if (size <= 0 || stops_at_first) break;
    }
    return heard;
}

/// Tries until the server is there. A datagram can tell only by being sent.
int dial(int type, std::uint16_t port, const std::string& first) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    for (const auto end = Time::now() + std::chrono::seconds(10); Time::now() < end; usleep(50)) {
        const int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);
        if (fd < 0) break;
        int error = connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address);
        socklen_t size = sizeof error;
        if (type == SOCK_DGRAM &&
            send(fd, first.data(), std::min<size_t>(first.size(), 65507), 0) >= 0)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
        if (error == 0) return fd;
        close(fd);
    }
    fail("the server does not listen");
}

std::string converse(int type, std::uint16_t port, const Messages& messages, bool waits) {
    const int fd = dial(type, port, messages.front());
    const int on = 1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::string heard;
    for (const std::string& message : messages) {
        if (type == SOCK_STREAM || &message != messages.data())
            send(fd, message.data(), message.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (waits) heard += receive(fd, 300, false);
    }
    shutdown(fd, SHUT_WR);
    // Many datagrams get no answer.
    heard += type == SOCK_STREAM ? receive(fd, waits ? 300 : 100, false) : receive(fd, 1, true);
    close(fd);
    return heard;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 6) return 2;
    const int type = std::string(argv[1]) == "udp" ? SOCK_DGRAM : SOCK_STREAM;
    const auto port = static_cast<std::uint16_t>(std::stoi(argv[2]));
    const std::chrono::duration<double> limit(std::stod(argv[3]));
    const bool waits = limit.count() == 0;
    const std::vector<Messages> inputs = read_inputs(argv[4]);
    enter_own_network();
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const Time::time_point begin = Time::now();
    std::size_t runs = 0;
    for (; waits ? runs < inputs.size() : Time::now() - begin < limit; ++runs) {
        const pid_t server = start(&argv[5]);
        const std::string heard = converse(type, port, inputs.at(runs % inputs.size()), waits);
        if (waits) std::fwrite(heard.data(), 1, heard.size(), stdout);
        kill(-server, SIGKILL);
        kill(server, SIGKILL);
        while (wait(nullptr) > 0) {
        }
    }
    if (!waits)
        std::printf("%f\n", static_cast<double>(runs) /
                                std::chrono::duration<double>(Time::now() - begin).count());
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
