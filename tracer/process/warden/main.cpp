/// branchfuzz-warden: contains one copy of a target, and outlives it.
///
/// Three processes: the warden stays outside the containment and cleans up, whatever happens to the
/// engine; its child is the first process of the namespaces, if there are any, and the gatekeeper;
/// and that one's child is the server (abi/channel.h).
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tracer/base/descriptor.h"
#include "tracer/process/warden/borrowed_file.h"
#include "tracer/process/warden/command.h"
#include "tracer/process/warden/gatekeeper.h"
#include "tracer/process/warden/namespaces.h"
#include "tracer/process/warden/native_server.h"
#include "tracer/process/warden/restrictions.h"
#include "tracer/serve/children.h"
#include "tracer/serve/endpoint.h"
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
    const bool is_released = read(abi::kLifelineFd, &signal, 1) == 1;
    channel.control.phase = abi::Phase::starting;
    return is_released;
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

/// It is opened inside the containment, so that the descriptor gives no way to change the file.
void attach_fixed_stdin(abi::Channel& channel) {
    const abi::Path& path = channel.launch.stdin_path;
    if (path.empty()) return;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        serve::refuse(channel, {"cannot open ", path.view(), ": ", serve::error_text(-errno),
                                ".\nGive --stdin a file that the program can read."});
    }
    dup2(file.get(), STDIN_FILENO);
}

[[noreturn]] void serve_by_exec(abi::Channel& channel, const Command& command) {
    const serve::OpenFiles open_files(channel, 0);
    serve::Server server(channel);
    for (;;) {
        server.begin_run();
        open_files.put_back();
        const pid_t run = serve::fork_run(channel);
        if (run == 0) command.execute_translated(abi::Role::run);
        serve::check_started(channel, run);
        serve::await_run(channel, run);
        server.end_run();
    }
}

/// One attempt to serve, in the namespaces of `flags`.
struct Attempt {
    abi::Channel& channel;
    int channel_id;
    IpcObjects& ipc_objects;
    std::uint64_t flags;
    Identity outside{geteuid(), getegid()};
    MountPlan mounts{};
};

/// The paths that the target may write to, but for a /tmp of its own.
std::vector<std::string> own_paths(const Attempt& attempt) {
    std::vector<std::string> paths = attempt.mounts.writable;
    paths.push_back(attempt.mounts.scratch_folder);
    paths.emplace_back(attempt.channel.settings.home_folder.view());
    if (const std::string folder = socket_folder(attempt.mounts); !folder.empty())
        paths.push_back(folder);
    if (!attempt.mounts.outside_input.empty()) paths.push_back(attempt.mounts.outside_input);
    return paths;
}

[[noreturn]] void become_server(const Attempt& attempt, Descriptor gatekeeper) {
    abi::Channel& channel = attempt.channel;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // What a run sends to its process group must not reach the warden.
    setsid();
    if (channel.launch.sandbox)
        restrict_process(channel, attempt.channel_id, own_paths(attempt), gatekeeper.get());
    gatekeeper = {};
    const abi::Containment& granted = channel.control.containment;
    if (channel.launch.sandbox && channel.launch.must_contain &&
        !(granted.files && (granted.network || channel.launch.allow_network))) {
        serve::refuse(
            channel, {"this machine cannot contain the program, and you did not give its command.\n"
                      "If you trust that, type it yourself after --."});
    }
    const std::string folder = with_own_folders(channel, channel.launch.working_folder.view());
    if (chdir(folder.c_str()) != 0) {
        serve::refuse(channel, {"cannot work in ", folder, ": ", serve::error_text(-errno),
                                ".\nGive --cwd a folder that exists."});
    }
    const Command command(channel, attempt.channel_id);
    if (channel.settings.execution == abi::Execution::helper) {
        dup2(abi::kHelperFd, abi::kLifelineFd);
        close(abi::kHelperFd);
        command.execute_natively();
    }
    attach_fixed_stdin(channel);
    {
        serve::Workspace workspace(channel);
        workspace.attach_stdin();
        workspace.prepare({});
        channel.control.first_fingerprint = workspace.fingerprint();
    }
    if (channel.settings.execution == abi::Execution::native) serve_natively(channel, command);
    if (channel.settings.fork_server) command.execute_translated(abi::Role::fork_server);
    serve_by_exec(channel, command);
}

constexpr pid_t kAnyChild = -1;

/// Waits until `child` has ended, or with kAnyChild all of them, and gives its status. Whenever
/// `other` is readable it calls `on_other`, and gives 0 if that returns false.
template <typename OnOther>
int watch(pid_t child, int other, OnOther on_other) {
    sigset_t child_signal{};
    sigaddset(&child_signal, SIGCHLD);
    const Descriptor children(signalfd(-1, &child_signal, SFD_CLOEXEC));
    for (std::array<pollfd, 2> watched{{{other, POLLIN, 0}, {children.get(), POLLIN, 0}}};;) {
        int status = 0;
        pid_t changed = 0;
        while ((changed = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
            if (changed != child) continue;
            if (!WIFSTOPPED(status)) return status;
            // A run may stop its server. If the whole job is being suspended, this process is next.
            kill(child, SIGCONT);
        }
        if (changed < 0 && errno == ECHILD) return 0;
        if (poll(watched.data(), watched.size(), -1) < 0) continue;
        if (watched[0].revents != 0 && !on_other()) return 0;
        signalfd_siginfo ignored{};
        if (watched[1].revents != 0) sys(SYS_read, children.get(), &ignored, sizeof ignored);
    }
}

/// The first process in the namespaces. It is the gatekeeper, and ends with the server.
[[noreturn]] void contain(const Attempt& attempt) {
    abi::Channel& channel = attempt.channel;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close(abi::kLifelineFd);
    if (attempt.flags != 0 &&
        !furnish_namespaces(attempt.flags, attempt.outside, attempt.mounts, channel))
        _exit(kNamespacesRefused);

    std::array<int, 2> ends{};
    serve::check_started(channel,
                         sys(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
    const pid_t server = fork();
    close(ends[server == 0 ? 0 : 1]);
    if (server == 0) become_server(attempt, Descriptor(ends[1]));
    serve::check_started(channel, server < 0 ? -errno : 0);

    std::vector<std::string> own = own_paths(attempt);
    if (channel.control.containment.own_tmp) own.emplace_back("/tmp");
    Gatekeeper gatekeeper(channel, attempt.ipc_objects, std::move(own), ends[0]);
    const auto answer = [&] {
        gatekeeper.answer_one();
        return true;
    };
    channel.control.server_status = watch(server, gatekeeper.descriptor(), answer);
    // A daemon goes on in a descendant, which may be serving runs by now.
    const abi::Control& control = channel.control;
    if (channel.settings.endpoint && channel.settings.reuse == abi::Reuse::snapshot &&
        (control.phase == abi::Phase::starting || control.snapshots.is_in_child) &&
        !control.refused)
        watch(kAnyChild, gatekeeper.descriptor(), answer);
    _exit(0);
}

/// Returns false if the kernel does not give these namespaces.
bool serve_in(Attempt attempt) {
    abi::Channel& channel = attempt.channel;
    MountPlan& mounts = attempt.mounts;
    const bool has_namespaces = (attempt.flags & CLONE_NEWNS) != 0;
    for (const char* path : channel.launch.writable_paths) mounts.writable.emplace_back(path);
    std::optional<BorrowedFile> borrowed;
    if (channel.launch.input_path.view().starts_with('/')) {
        mounts.outside_input = channel.launch.input_path.view();
        if (!has_namespaces || BorrowedFile::is_lent(mounts.outside_input) ||
            !can_mount_input(mounts))
            borrowed.emplace(channel, mounts.outside_input);
    }

    mounts.replaces_shm = has_namespaces && channel.launch.may_replace_shm;
    std::vector<std::string> made;
    mounts.scratch_folder =
        mounts.replaces_shm ? kPrivateScratch : made.emplace_back(make_scratch_folder(channel));
    if (!mounts.replaces_shm) mounts.writable.push_back(mounts.scratch_folder);
    if (!has_namespaces)
        channel.settings.home_folder.assign(made.emplace_back(make_scratch_folder(channel)));
    channel.settings.scratch_folder.assign(mounts.scratch_folder);
    // Only now is the scratch folder known.
    if (const abi::Path socket = serve::endpoint_path(channel);
        has_namespaces && !socket.view().starts_with(mounts.scratch_folder + '/'))
        mounts.socket = socket.view();
    channel.settings.input_path.assign(with_own_folders(channel, channel.launch.input_path.view()));

    const long child = sys(SYS_clone, attempt.flags | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) contain(attempt);
    const int status =
        child > 0 ? watch(static_cast<pid_t>(child), abi::kLifelineFd, [] { return false; }) : 0;
    serve::kill_descendants();
    attempt.ipc_objects.remove_all();
    for (const std::string& folder : made) serve::remove_tree(AT_FDCWD, folder.c_str());
    borrowed.reset();
    if (attempt.flags == 0) serve::check_started(channel, child);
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
    const long shared = abi::sys(SYS_mmap, 0, sizeof(warden::IpcObjects), PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    serve::check_started(channel, shared);
    auto& ipc_objects = *reinterpret_cast<warden::IpcObjects*>(shared);
    if (!std::ranges::any_of(warden::namespace_choices(channel), [&](std::uint64_t flags) {
            return warden::serve_in({channel, channel_id, ipc_objects, flags});
        })) {
        channel.control.is_final = true;
        serve::refuse(channel,
                      {"--socket needs a network namespace, and this machine gives none.\nAllow "
                       "user namespaces, in the container's seccomp profile and in "
                       "user.max_user_namespaces, or run as root."});
    }
    channel.control.phase = abi::Phase::ended;
    abi::ring(channel.control.doorbell);
    return 0;
}
