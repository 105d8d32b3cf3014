#include "tracer/runtime/kernel/process/proc_paths.h"

#include <fcntl.h>

#include <charconv>

#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::array<std::pair<std::string_view, ProcFile>, 13> kProcFiles{
    {{"task", ProcFile::threads},
     {"fd", ProcFile::descriptors},
     {"fdinfo", ProcFile::descriptors},
     {"exe", ProcFile::exe},
     {"maps", ProcFile::maps},
     {"smaps", ProcFile::smaps},
     {"status", ProcFile::status},
     {"stat", ProcFile::stat},
     {"statm", ProcFile::statm},
     {"mounts", ProcFile::mounts},
     {"mountinfo", ProcFile::mountinfo},
     {"comm", ProcFile::comm},
     {"mem", ProcFile::mem}}};

constexpr std::array<std::pair<std::string_view, ProcFile>, 6> kMachineFiles{
    {{"meminfo", ProcFile::meminfo},
     {"cpuinfo", ProcFile::cpuinfo},
     {"stat", ProcFile::processor_times},
     {"mounts", ProcFile::mounts},
     {"loadavg", ProcFile::loadavg},
     {"uptime", ProcFile::uptime}}};

/// Around a number, these make the one path under /sys that is rewritten. libnuma parses it.
constexpr std::string_view kNodes = "/sys/devices/system/node/node";
constexpr std::string_view kNodeFile = "/meminfo";

using Names = std::span<const std::pair<std::string_view, ProcFile>>;

ProcFile file_named(Names names, std::string_view name, ProcFile otherwise) {
    const auto found = std::ranges::find(names, name, &Names::value_type::first);
    return found != names.end() ? found->second : otherwise;
}

/// Removes and returns the next name that is neither empty nor a dot; empty at the end.
std::string_view take_name(std::string_view& path) {
    for (;;) {
        const std::string_view name = path.substr(0, path.find('/'));
        path.remove_prefix(std::min(name.size() + 1, path.size()));
        if (name != "." && (!name.empty() || path.empty())) return name;
    }
}

pid_t id_in(std::string_view name) {
    pid_t id = 0;
    return std::from_chars(name.begin(), name.end(), id).ptr == name.end() ? id : 0;
}

/// Follows a path for as long as it is in /proc itself, the guest's folder, or its list of threads.
struct ProcWalk {
    /// Returns false at a name that leads anywhere else.
    bool step(const Call& call, std::string_view name) {
        const pid_t id = id_in(name);
        const bool is_thread = call.kernel.scheduler().find(id) != nullptr;
        if (name == "..") {
            place = place == ProcFile::root      ? ProcFile::none
                    : thread != 0                ? ProcFile::threads
                    : place == ProcFile::threads ? ProcFile::process
                                                 : ProcFile::root;
            thread = 0;
            return place != ProcFile::none;
        }
        if (place == ProcFile::process) {
            if (name != "task" || thread != 0) return false;
            place = ProcFile::threads;
            return true;
        }
        const bool names_process = name == "self" || id == call.kernel.facts().id;
        if (place == ProcFile::root && name == "thread-self") {
            thread = call.thread.tid;
        } else if (place == ProcFile::threads ? is_thread : is_thread || names_process) {
            thread = place == ProcFile::root && names_process ? 0 : id;
        } else {
            return false;
        }
        place = ProcFile::process;
        return true;
    }

    ProcFile place;
    pid_t thread = 0;
};

ProcWalk start_of(const Call& call, std::size_t index, std::string_view& path) {
    if (constexpr std::string_view kDevices = "/dev/";
        path == "/dev/fd" || path.starts_with("/dev/fd/")) {
        path.remove_prefix(kDevices.size());
        return {ProcFile::process};
    }
    if (path.starts_with('/')) return {take_name(path) == "proc" ? ProcFile::root : ProcFile::none};
    const int folder = call.folder_of(index);
    const ProcessFacts& facts = call.kernel.facts();
    const Descriptor& descriptor = call.kernel.descriptors().peek(folder);
    ProcWalk walk = folder == AT_FDCWD ? ProcWalk{facts.proc_folder, facts.proc_thread}
                                       : ProcWalk{descriptor.proc_file, descriptor.object};
    if (walk.place == ProcFile::threads) walk.thread = 0;
    if (walk.place > ProcFile::threads || path.empty()) walk.place = ProcFile::none;
    return walk;
}

/// Takes the `..` that leads back out of one of the guest's lists of descriptors.
bool is_undone(const ProcWalk& walk, std::string_view name, std::string_view& rest) {
    std::string_view after = rest;
    if (walk.place != ProcFile::process || !name.starts_with("fd") || take_name(after) != "..")
        return false;
    rest = after;
    return true;
}

/// A call that looks at the link itself gets the runtime's link, which is just as good.
bool follows_links(const Call& call) {
    switch (call.number) {
        case SYS_lstat:
        case SYS_readlink:
        case SYS_readlinkat: return false;
        case SYS_newfstatat: return (call.args[3] & AT_SYMLINK_NOFOLLOW) == 0;
        case SYS_statx: return (call.args[2] & AT_SYMLINK_NOFOLLOW) == 0;
        case SYS_open: return (call.args[1] & O_NOFOLLOW) == 0;
        case SYS_openat: return (call.args[2] & O_NOFOLLOW) == 0;
        default: return true;
    }
}

void note_memory_node(Call& call, std::string_view path) {
    if (!call.kernel.is_repeatable() || !path.starts_with(kNodes)) return;
    const char* const rest =
        std::from_chars(path.begin() + kNodes.size(), path.end(), call.proc_thread).ptr;
    if (std::string_view(rest, path.end()) == kNodeFile) call.proc_file = ProcFile::node_meminfo;
}

void write_host_path(ProcFile folder, std::string_view name, std::string_view rest,
                     abi::Path& path) {
    // The dot keeps the link `self` from being the last name.
    path.assign(folder == ProcFile::threads ? "/proc/self/task"
                : name.empty()              ? "/proc/self/."
                                            : "/proc/self/");
    path.append(name);
    if (!rest.empty()) path.append("/");
    path.append(rest);
}

}  // namespace

serve::File open_original(ProcFile file, int node) {
    const bool is_of_machine = file > ProcFile::comm;
    abi::Text<64> path;
    if (file == ProcFile::node_meminfo) {
        for (const std::string_view part : {kNodes, serve::Digits(node).view(), kNodeFile})
            path.append(part);
        return serve::File(path.c_str());
    }
    path.assign(is_of_machine ? "/proc/" : "/proc/thread-self/");
    path.append(std::ranges::find(is_of_machine ? Names(kMachineFiles) : Names(kProcFiles), file,
                                  &Names::value_type::second)
                    ->first);
    return serve::File(path.c_str());
}

long resolve_proc_path(Call& call, std::size_t index, abi::Path& storage) {
    abi::Path given;
    // Linux reports a bad path itself.
    if (call.args[index] == 0 || files::read_guest_path(call.args[index], given) != 0) return 0;
    std::string_view rest = given.view();
    note_memory_node(call, rest);
    ProcWalk walk = start_of(call, index, rest);
    if (walk.place == ProcFile::none) return 0;
    std::string_view name = take_name(rest);
    std::string_view last_step;
    for (; !name.empty() && (is_undone(walk, name, rest) || walk.step(call, name));
         name = take_name(rest))
        last_step = name;
    if (walk.place == ProcFile::root && rest.empty() && call.kernel.is_repeatable())
        call.proc_file = file_named(kMachineFiles, name, ProcFile::none);
    if (walk.place == ProcFile::none || (walk.place == ProcFile::root && !name.empty())) return 0;
    if (walk.place == ProcFile::threads && !name.empty()) return -ENOENT;

    call.proc_thread = walk.thread;
    call.proc_file = walk.place;
    if (walk.place == ProcFile::root) return 0;
    if (name.empty() && last_step.ends_with("self") && !follows_links(call)) {
        call.proc_file = ProcFile::own_link;
        return 0;
    }
    if (!rest.empty()) {
        call.proc_file = name == "fd" ? ProcFile::open_file : ProcFile::other;
    } else if (!name.empty()) {
        call.proc_file = file_named(kProcFiles, name, ProcFile::other);
    }
    write_host_path(walk.place, name, rest, storage);
    const bool names_program = call.proc_file == ProcFile::exe && follows_links(call);
    call.args[index] =
        abi::to_word(names_program ? call.kernel.surroundings().program.c_str() : storage.c_str());
    return 0;
}

}  // namespace branchfuzz::runtime
