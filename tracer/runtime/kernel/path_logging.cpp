#include "tracer/runtime/kernel/path_logging.h"

#include <climits>

#include "tracer/abi/harness.h"
#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

enum class PathUse : std::uint8_t { looks_up, reads, opens_to_read, moves };

bool is_at_or_below(std::string_view path, std::string_view folder) {
    return !folder.empty() && path.starts_with(folder) &&
           (path.size() == folder.size() || path[folder.size()] == '/');
}

/// Whether it names a descriptor or a terminal of the guest's, and would not to the engine.
bool names_own_stream(std::string_view path) {
    return std::ranges::any_of(
        std::array{"/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/ptmx", "/dev/pts"},
        [&](const char* name) { return is_at_or_below(path, name); });
}

class PathLogger {
public:
    explicit PathLogger(abi::Channel& channel) : channel_(channel), log_(channel.paths) {}

    /// `folder` is the descriptor from which a relative path starts.
    void add(int folder, std::string_view given, PathUse use) {
        abi::Path path;
        if (given.empty() || (!given.starts_with('/') && !find_folder(folder, path))) return;
        if (!path.empty() && path.view() != "/") extend(path, "/");
        extend(path, given);

        const abi::Settings& settings = channel_.settings;
        if (path.view() == settings.input_path.view() || names_own_stream(path.view())) return;
        // The home folder may lie in the other.
        for (const std::string_view own :
             {settings.home_folder.view(), settings.scratch_folder.view()}) {
            if (!is_at_or_below(path.view(), own)) continue;
            add_from_own_folder(own, path.view().substr(own.size()), use);
            return;
        }
        add_once(path, use);
    }

private:
    void extend(abi::Path& path, std::string_view more) {
        if (!path.append(more)) log_.has_gaps = true;
    }

    /// False if it is no folder with a name, in which case the call finds nothing.
    bool find_folder(int folder, abi::Path& path) {
        std::array<char, PATH_MAX> text;
        const long size = folder == AT_FDCWD ? sys(SYS_getcwd, text.data(), text.size())
                                             : sys(SYS_readlink, link_to(folder).c_str(),
                                                   text.data(), text.size());
        if (size == -ERANGE || size == -ENAMETOOLONG) log_.has_gaps = true;
        if (size <= 0 || text[0] != '/') return false;
        extend(path, {text.data(), strnlen(text.data(), size)});
        return true;
    }

    /// Where the scratch folder's link of that name leads; null if it has none.
    [[nodiscard]] const char* scratch_link(std::string_view name) const {
        const auto& links = channel_.settings.scratch_links;
        for (auto each = links.begin(); each != links.end(); ++each) {
            const bool matches = name == *each;
            if (++each != links.end() && matches) return *each;
        }
        return nullptr;
    }

    /// Such a path matters only if it leads out again, by `..` or by a link of the engine's.
    void add_from_own_folder(std::string_view own, std::string_view rest, PathUse use) {
        for (int depth = 0; !rest.empty();) {
            const std::string_view name = rest.substr(1, rest.find('/', 1) - 1);
            rest.remove_prefix(name.size() + 1);
            const char* const link = depth == 0 ? scratch_link(name) : nullptr;
            if (!name.empty() && name != ".") depth += name == ".." ? -1 : 1;
            if (link == nullptr && depth >= 0) continue;
            // Under another name, the link would not be known.
            if (use == PathUse::moves) log_.has_gaps = true;
            abi::Path outside;
            extend(outside, link != nullptr ? link : own.substr(0, own.rfind('/')));
            extend(outside, rest);
            add_once(outside, use);
            return;
        }
    }

    /// A path gets another record whenever it leads to another file, so the engine learns of one
    /// that comes and goes while the runs are made.
    void add_once(const abi::Path& path, PathUse use) {
        struct stat status{};
        if (log_.has_gaps ||
            (sys(SYS_stat, path.c_str(), &status) == 0 && is_in_own_tmp(status, use)))
            return;
        // Those of /proc are made up anew for each process.
        const std::uint64_t inode = is_at_or_below(path.view(), "/proc") ? 0 : status.st_ino;
        const std::uint64_t hash =
            std::max<std::uint64_t>(std::hash<std::string_view>{}(path.view()) + (inode << 2) +
                                        static_cast<std::uint64_t>(use),
                                    1);
        constexpr std::size_t kMostProbes = 256;
        for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
            std::atomic<std::uint64_t>& slot = log_.seen[(hash + probe) % log_.seen.size()];
            if (slot == hash) return;
            if (slot != 0) continue;
            // In this order, a process that is killed in between loses nothing. Two that race for
            // the slot only make a record twice.
            append(path, use, inode);
            slot = hash;
            return;
        }
        log_.has_gaps = true;
    }

    /// The guest has made such a file, unless it is /tmp itself, which lists what the real one
    /// held.
    bool is_in_own_tmp(const struct stat& status, PathUse use) {
        const abi::Containment& granted = channel_.control.containment;
        if (!granted.own_tmp || status.st_dev != granted.tmp_device) return false;
        struct stat tmp{};
        if (use == PathUse::opens_to_read && sys(SYS_stat, "/tmp", &tmp) == 0 &&
            tmp.st_ino == status.st_ino)
            log_.has_gaps = true;
        return true;
    }

    void append(const abi::Path& path, PathUse use, std::uint64_t inode) {
        const auto size = static_cast<std::uint32_t>(path.view().size());
        const std::size_t start = log_.text_size.fetch_add(size);
        const std::uint32_t index = log_.claimed++;
        if (index >= log_.records.size() || start + size > log_.text.size()) {
            log_.has_gaps = true;
            return;
        }
        path.view().copy(&log_.text[start], size);
        abi::PathRecord& record = log_.records[index];
        record.is_read = use != PathUse::looks_up;
        record.start = static_cast<std::uint32_t>(start);
        record.size = size;
        record.inode = inode;
        record.complete = true;
    }

    abi::Channel& channel_;
    abi::PathLog& log_;
};

/// Whether later paths could pass through the new link and out of the guest's own folders.
bool makes_link_to_outside(const Call& call) {
    abi::Path target;
    return (call.number == SYS_symlink || call.number == SYS_symlinkat) &&
           files::read_guest_path(call.args[0], target) == 0 &&
           (target.view().starts_with('/') || target.view().find("..") != std::string_view::npos ||
            !call.kernel.channel().settings.scratch_links.empty());
}

/// Of a path in the guest's folder under /proc: whether it goes on behind one of the links there.
bool passes_proc_link(std::string_view path) {
    constexpr std::string_view kDescriptors = "/proc/self/fd";
    return path.starts_with("/proc/self/root/") || path.starts_with("/proc/self/cwd/") ||
           (is_at_or_below(path, kDescriptors) && path.rfind('/') > kDescriptors.size());
}

PathUse path_use_by(const Call& call, Argument argument) {
    if (argument.role == Argument::Role::name) return PathUse::looks_up;
    if (call.undo() == Undo::opening) return PathUse::opens_to_read;
    if (call.row.name.starts_with("rename") || call.row.name.starts_with("link"))
        return PathUse::moves;
    // The dynamic loader asks only whether the folders of its search path are there. Their dates
    // change with every file that is saved beside a program.
    const bool is_loader =
        call.kernel.facts().loader.overlaps({call.thread.pc, call.thread.pc + 1});
    return is_loader && call.row.handler == files::stat ? PathUse::looks_up : PathUse::reads;
}

}  // namespace

void log_paths(const Call& call) {
    abi::Channel& channel = call.kernel.channel();
    if (call.number == abi::kNextInputCall || call.number == abi::kGuardsExhaustedCall) return;
    // Nothing tells which arguments of a call without a row are paths.
    if (call.row.number < 0 || makes_link_to_outside(call)) channel.paths.has_gaps = true;
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Argument argument = call.row.arguments[i];
        abi::Path path;
        if (!argument.is_path() || call.args[i] == 0 ||
            files::read_guest_path(call.args[i], path) != 0)
            continue;
        if (call.proc_file == ProcFile::none) {
            PathLogger(channel).add(call.folder_of(i), path.view(), path_use_by(call, argument));
        } else if (passes_proc_link(path.view())) {
            channel.paths.has_gaps = true;
        }
    }
}

void log_read_path(abi::Channel& channel, const char* path) {
    if (channel.settings.logs_paths && !std::string_view(path).starts_with("/proc/self/"))
        PathLogger(channel).add(AT_FDCWD, path, PathUse::reads);
}

}  // namespace branchfuzz::runtime
