#include "engine/debug/local_gdb.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>

#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/spawn.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {
namespace {

/// A socket in a folder of its own. A path in TMPDIR may be too long for one.
class PrivateSocket {
public:
    PrivateSocket() {
        sockaddr_un address{AF_UNIX, {}};
        const bool has_folder = mkdtemp(folder_.data()) != nullptr;
        path().copy(address.sun_path, sizeof address.sun_path - 1);
        if (!has_folder ||
            bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
            listen(socket_.get(), 1) != 0) {
            throw Error(
                "cannot make a socket for gdb in /tmp: {}.\nIn gdb, type `target remote | "
                "branchfuzz debug --serve ...`.",
                errno_text());
        }
    }
    PrivateSocket(const PrivateSocket&) = delete;
    PrivateSocket& operator=(const PrivateSocket&) = delete;
    ~PrivateSocket() {
        unlink(path().c_str());
        rmdir(folder_.c_str());
    }

    [[nodiscard]] std::string path() const { return folder_ + "/gdb"; }

    /// None if the process ends first.
    [[nodiscard]] Descriptor accept_from(pid_t process) const {
        for (pollfd wanted{socket_.get(), POLLIN, 0}; poll(&wanted, 1, 100) <= 0;) {
            throw_if_interrupted();
            siginfo_t ended{};
            if (waitid(P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 ||
                ended.si_pid != 0)
                return {};
        }
        return Descriptor(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }

private:
    std::string folder_ = "/tmp/branchfuzz-gdb-XXXXXX";
    Descriptor socket_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace

fs::path find_gdb() {
    try {
        return TargetSpec{.command = {"gdb"}, .base_folder = fs::current_path()}.program();
    } catch (const Error&) {
        throw Error(
            "PATH has no gdb.\nInstall it, as with `apt install gdb`; or give --serve, for another "
            "debugger.");
    }
}

void run_gdb(const fs::path& gdb, const std::function<void(GdbLink&)>& serve) {
    pid_t process = 0;
    Descriptor connection;
    {
        const PrivateSocket socket;
        const std::vector<std::string> words{
            "gdb", "-q", "-ex", "set sysroot /", "-ex", "target remote " + socket.path()};
        if (const int error = posix_spawn(&process, gdb.c_str(), nullptr, nullptr,
                                          to_argv(words).data(), environ))
            throw Error("cannot start {}: {}.", shown(gdb), errno_text(error));
        // Ctrl-C is gdb's, which passes it on if the program is running.
        std::signal(SIGINT, SIG_IGN);
        connection = socket.accept_from(process);
    }
    // After an error too, gdb has the terminal until the user leaves it.
    const auto finish = [&] {
        connection = {};
        if (interrupt_requested()) kill(process, SIGTERM);
        waitpid(process, nullptr, 0);
    };
    try {
        GdbLink link(connection.get(), connection.get());
        if (connection) serve(link);
    } catch (...) {
        finish();
        throw;
    }
    finish();
}

}  // namespace branchfuzz
