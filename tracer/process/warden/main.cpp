/// branchfuzz-warden: contains one copy of a target, and outlives it.
///
/// Three processes: the warden stays outside the containment and cleans up, whatever happens to the
/// engine; its child is the first process of the namespaces, if there are any; and that one's child
/// is the server (abi/channel.h).
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tracer/base/descriptor.h"
#include "tracer/process/warden/command.h"
#include "tracer/process/warden/namespaces.h"
#include "tracer/process/warden/native_server.h"
#include "tracer/process/warden/restrictions.h"
#include "tracer/serve/children.h"
#include "tracer/serve/open_files.h"
#include "tracer/serve/refuse.h"
#include "tracer/serve/server.h"

namespace branchfuzz::warden {
namespace {

using abi::sys;

constexpr int kNamespacesRefused = 99;
constexpr const char* kPrivateScratch = "/dev/shm";

/// Sets what the target inherits.
void prepare_process(const abi::Channel& channel) {
    // Raw calls, because the C library keeps two signals from its callers.
    const std::uint64_t all = ~std::uint64_t{0};
    const std::array<std::uint64_t, 4> default_action{};
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, nullptr, sizeof all);
    for (int signal = 1; signal < NSIG; ++signal) {
        sys(SYS_rt_sigaction, signal, default_action.data(), nullptr, sizeof all);
    }
    // A limit of 1 stops core dumps even when core_pattern is a pipe, and 0 does not.
    rlimit core{};
    getrlimit(RLIMIT_CORE, &core);
    core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
    setrlimit(RLIMIT_CORE, &core);

    if (channel.launch.core >= 0) {
        cpu_set_t set{};
        CPU_SET(channel.launch.core, &set);
        sched_setaffinity(0, sizeof set, &set);
    }
    if (channel.settings.repeatable) personality(ADDR_NO_RANDOMIZE);
}

/// Returns false if the engine has given up.
bool await_tracer(abi::Channel& channel) {
    channel.control.phase = abi::Phase::awaits_tracer;
    abi::ring(channel.control.doorbell);
    char signal = 0;
    return read(abi::kLifelineFd, &signal, 1) == 1;
}

/// Letters only, so that a program which parses the path takes the same branches for each.
std::string make_scratch_folder(abi::Channel& channel) {
    std::array<unsigned char, 10> random{};
    sys(SYS_getrandom, random.data(), random.size(), 0);
    std::string name = "/branchfuzz-";
    for (const unsigned char value : random) name += static_cast<char>('g' + (value % 20));
    for (const std::string parent : {"/dev/shm", "/tmp"}) {
        if (mkdir((parent + name).c_str(), S_IRWXU) == 0) return parent + name;
    }
    serve::refuse(channel, {"cannot create a working folder in /dev/shm or /tmp: ",
                            serve::error_text(-errno), ".\nMake one of them writable."});
}

[[noreturn]] void serve_by_exec(abi::Channel& channel, const Command& command) {
    const serve::OpenFiles open_files(channel, 0);
    serve::Server server(channel);
    for (;;) {
        server.begin_run();
        open_files.restore_flags();
        const pid_t run = serve::fork_run(channel);
        if (run == 0) command.execute_translated(abi::Role::run);
        serve::check_started(channel, run);
        serve::await_run(channel, run);
        server.end_run();
    }
}

[[noreturn]] void become_server(abi::Channel& channel, int channel_id,
                                std::vector<std::string> writable) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // What a run sends to its process group must not reach the warden.
    setsid();
    if (channel.launch.sandbox) {
        writable.emplace_back(channel.settings.scratch_folder.view());
        if (channel.control.containment.own_tmp) writable.emplace_back("/tmp");
        restrict_process(writable, channel.launch.allow_network, channel.control.containment);
    }
    const std::string folder = with_scratch(channel, channel.launch.working_folder.view());
    if (chdir(folder.c_str()) != 0) {
        serve::refuse(channel, {"cannot work in ", folder, ": ", serve::error_text(-errno),
                                ".\nGive --cwd a folder that exists."});
    }
    {
        serve::Workspace workspace(channel);
        workspace.attach_stdin();
        workspace.prepare({});
        channel.control.first_fingerprint = workspace.fingerprint();
    }
    const Command command(channel, channel_id);
    if (channel.settings.execution == abi::Execution::native) serve_natively(channel, command);
    if (channel.settings.fork_server) command.execute_translated(abi::Role::fork_server);
    serve_by_exec(channel, command);
}

/// The paths outside the scratch folder that the target may write to.
std::vector<std::string> writable_paths(const abi::Channel& channel) {
    std::vector<std::string> paths;
    for (const char* path : channel.launch.writable_paths) paths.emplace_back(path);
    if (channel.launch.input_path.view().starts_with('/')) {
        const char* input = channel.launch.input_path.c_str();
        if (serve::File(AT_FDCWD, input, O_WRONLY | O_CREAT, 0644)) paths.emplace_back(input);
    }
    return paths;
}

/// The first process in the namespaces `flags`. It ends with the server.
[[noreturn]] void contain(abi::Channel& channel, int channel_id, std::uint64_t flags,
                          Identity outside) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(abi::kLifelineFd);
    const std::string scratch(channel.settings.scratch_folder.view());
    const std::vector<std::string> writable = writable_paths(channel);
    std::vector<std::string> mounted = writable;
    if (scratch != kPrivateScratch) mounted.push_back(scratch);
    if (flags != 0 && !furnish_namespaces(flags, outside, mounted, scratch == kPrivateScratch,
                                          channel.control.containment)) {
        _exit(kNamespacesRefused);
    }

    const pid_t server = fork();
    if (server == 0) become_server(channel, channel_id, writable);
    serve::check_started(channel, server < 0 ? -errno : 0);
    int status = 0;
    while (waitpid(-1, &status, WUNTRACED | __WALL) != server) {
    }
    channel.control.server_status = status;
    _exit(0);
}

/// Waits until `child` has ended, and gives its status; or until the engine has gone, and gives 0.
int watch(pid_t child) {
    sigset_t child_signal{};
    sigaddset(&child_signal, SIGCHLD);
    const Descriptor children(signalfd(-1, &child_signal, SFD_CLOEXEC));
    std::array<pollfd, 2> watched{{{abi::kLifelineFd, POLLIN, 0}, {children.get(), POLLIN, 0}}};
    while (poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
        signalfd_siginfo ignored{};
        if (watched[1].revents != 0) sys(SYS_read, children.get(), &ignored, sizeof ignored);
        int status = 0;
        if (waitpid(child, &status, WNOHANG) == child) return status;
    }
    return 0;
}

/// Returns false if the kernel does not give these namespaces.
bool serve_in(abi::Channel& channel, int channel_id, std::uint64_t flags) {
    const bool is_private = flags != 0 && channel.launch.may_replace_shm;
    const std::string scratch = is_private ? kPrivateScratch : make_scratch_folder(channel);
    channel.settings.scratch_folder.assign(scratch);
    channel.settings.input_path.assign(with_scratch(channel, channel.launch.input_path.view()));

    const Identity outside{geteuid(), getegid()};
    const long child = sys(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) contain(channel, channel_id, flags, outside);
    const int status = child > 0 ? watch(static_cast<pid_t>(child)) : 0;
    serve::kill_descendants();
    if (!is_private) serve::remove_tree(AT_FDCWD, scratch.c_str());
    if (flags == 0) serve::check_started(channel, child);
    const bool refused = WIFEXITED(status) && WEXITSTATUS(status) == kNamespacesRefused;
    return child > 0 && !refused;
}

}  // namespace
}  // namespace branchfuzz::warden

int main(int argc, char** argv) {
    using namespace branchfuzz;
    const int channel_id = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : -1;
    void* const memory = shmat(channel_id, nullptr, 0);
    if (memory == MAP_FAILED) {
        std::fputs("branchfuzz-warden is a part of branchfuzz and cannot be run on its own.\n",
                   stderr);
        return 2;
    }
    abi::Channel& channel = *static_cast<abi::Channel*>(memory);
    warden::prepare_process(channel);
    if (channel.launch.hardware_traced && !warden::await_tracer(channel)) return 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const std::uint64_t flags : warden::namespace_choices(channel.launch)) {
        if (warden::serve_in(channel, channel_id, flags)) break;
    }
    channel.control.phase = abi::Phase::ended;
    abi::ring(channel.control.doorbell);
    return 0;
}
