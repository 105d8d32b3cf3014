/// A system call of the guest, and the row of the table that describes it (call_table.cpp).
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tracer/runtime/machine/context.h"
#include "tracer/serve/file.h"

namespace branchfuzz::runtime {

class Kernel;
struct Call;
struct Thread;

// What a handler may return besides a result or a negative errno.

/// A signal must be delivered first, and the call is then made again.
constexpr long kNotStarted = SYSCALL_INTERRUPTED;
/// A signal has interrupted the call. It is made again if the handler has SA_RESTART.
constexpr long kRestartable = -513;
/// The thread waits, as its `Wait` says. The handler is called again when it may be able to go on.
constexpr long kBlocked = -514;
/// The handler has ended the call itself: the registers are set, or the thread is gone.
constexpr long kNoResult = -515;

/// How a snapshot undoes a call. All but the last two may come before the snapshot, once for all
/// runs.
enum class Undo : std::uint8_t {
    /// It changes only the guest's memory and the kernel's state, which are copied back anyway.
    nothing,
    /// It gives new descriptors, which are closed.
    opening,
    /// It closes or replaces descriptors, or sets their close-on-exec flag.
    closing,
    /// It moves the position of the descriptors that it names, or changes what they hold.
    transfer,
    /// It changes their status flags, options or locks.
    settings,
    /// It may change the private folders.
    files,
    mappings,
    /// It changes the working folder, the umask, a limit, or who reaps orphans.
    attributes,
    /// It starts a process or acts on one. The run is undone if they have all ended.
    children,
    /// It is not undone, but a fork inherits what it does.
    inherited,
    /// It is neither undone nor inherited: a run that makes it is the last of its process.
    impossible,
    /// The same if it succeeds. One that fails is taken to have done nothing.
    unknown,
};

/// One Undo for all uses of a call, or a function that tells it from the arguments.
class UndoRule {
public:
    constexpr UndoRule(Undo undo) : undo_(undo) {}                        // NOLINT(*-explicit-*)
    constexpr UndoRule(Undo (*choose)(const Call&)) : choose_(choose) {}  // NOLINT(*-explicit-*)
    [[nodiscard]] Undo of(const Call& call) const {
        return choose_ != nullptr ? choose_(call) : undo_;
    }

private:
    Undo undo_ = Undo::impossible;
    Undo (*choose_)(const Call&) = nullptr;
};

/// What one argument of a call is, as far as anyone but its handler has to know.
struct Argument {
    enum class Role : std::uint8_t {
        other,
        descriptor,
        source,  ///< A descriptor of whose content or size the call learns.
        sink,    ///< A descriptor whose content it changes.
        folder,  ///< The descriptor from which the next argument's path starts.
        path,    ///< Of a file whose content or size the call learns of, or changes.
        name,    ///< A path that it only looks up.
        id,      ///< Of a process or a thread.
        /// Bytes, or an array of iovec, to read from, as many as the next argument says.
        given_bytes,
        given_vectors,
        given_message,  ///< A msghdr to send.
        // The call writes to the memory that these point to.
        output,    ///< At most `size` bytes.
        buffer,    ///< As many items of `size` bytes as the next argument says.
        vectors,   ///< An array of iovec, as long as the next argument says.
        message,   ///< A msghdr.
        messages,  ///< An array of mmsghdr, as long as the next argument says.
    };

    [[nodiscard]] constexpr bool is_descriptor() const {
        return role >= Role::descriptor && role <= Role::folder;
    }
    [[nodiscard]] constexpr bool is_path() const {
        return role == Role::path || role == Role::name;
    }

    Role role = Role::other;
    std::uint16_t size = 0;
};

struct CallRow {
    long number;
    std::string_view name;
    long (*handler)(Call&);
    UndoRule undo;
    std::array<Argument, 6> arguments{};
};

/// A call that has no row of its own gets one that passes it to Linux, and is of Undo::unknown.
const CallRow& row_of(long number);

/// A file under /proc that Linux would fill in for the runtime and not for the guest, or
/// differently in each run.
enum class ProcFile : std::uint8_t {
    // clang-format off
    none, root, process, threads, own_link, descriptors, exe, maps, smaps, status, stat, statm,
    mounts, mountinfo, comm, meminfo, node_meminfo, cpuinfo, processor_times, loadavg, uptime,
    mem, open_file, other
    // clang-format on
};

/// Whether its text is the kernel's.
constexpr bool is_rewritten(ProcFile file) {
    return file >= ProcFile::maps && file <= ProcFile::uptime;
}

/// One attempt at a system call. The arguments are a copy, which a handler may change.
struct Call {
    [[nodiscard]] int fd(std::size_t index = 0) const { return static_cast<int>(args[index]); }
    /// An argument that Linux reads as an int.
    [[nodiscard]] int number_at(std::size_t index) const { return static_cast<int>(args[index]); }
    /// As it was when first asked, which must be before the call is made.
    [[nodiscard]] Undo undo() const {
        if (!known_undo) known_undo = row.undo.of(*this);
        return *known_undo;
    }
    /// Its number, if it has no row.
    [[nodiscard]] abi::Text<32> name() const;
    /// The descriptor from which the path in argument `index` starts.
    [[nodiscard]] int folder_of(std::size_t index) const;

    Kernel& kernel;
    Thread& thread;
    const CallRow& row;
    long number;
    std::array<std::uint64_t, 6> args;
    /// What the call's path names under /proc, and of which thread or memory node if any.
    ProcFile proc_file = ProcFile::none;
    pid_t proc_thread = 0;
    mutable std::optional<Undo> known_undo{};
};

/// Gives the guest a value if it has asked for one, and returns `result` or EFAULT.
template <typename T>
long reply(Address to, const T& value, long result = 0) {
    return to == 0 || write_guest(to, value) ? result : -EFAULT;
}

/// The same where a null pointer is a fault.
template <typename T>
long answer(Address to, const T& value, long result = 0) {
    return write_guest(to, value) ? result : -EFAULT;
}

}  // namespace branchfuzz::runtime
