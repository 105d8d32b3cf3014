#include "tracer/runtime/kernel/process/exec_in_place.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/mman.h>

#include "tracer/runtime/kernel/descriptors/file_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::process {
namespace {

/// Of each of the two lists. Linux takes this much whatever the limit on the stack.
constexpr std::size_t kMostListBytes = 24 << 10;
/// Also for the runtime's parameters and its path.
using StartText = abi::Text<(2 * kMostListBytes) + (4 * PATH_MAX)>;

/// Calls `visit(string)` for each in a list of the guest's. Returns their number; nothing if they
/// cannot be read or are many.
template <typename Visit>
std::optional<std::size_t> read_strings(Address list, Visit visit) {
    abi::Path text;
    for (std::size_t count = 0, bytes = 0; bytes < kMostListBytes; ++count) {
        Address string = 0;
        if (!read_guest(list + (count * sizeof string), string)) break;
        if (string == 0) return count;
        if (files::read_guest_path(string, text) != 0) break;
        bytes += text.view().size() + (2 * sizeof string);
        visit(text.view());
    }
    return std::nullopt;
}

StartStrings gather_strings(const Call& call, char** environment) {
    StartText& text = call.kernel.space().arena().make<StartText>();
    const auto add = [&](std::string_view string) {
        CHECK(text.append(string) && text.append({"\0", 1}));
    };
    const std::size_t arguments =
        read_strings(call.args[files::path_index(call) + 1], add).value_or(0);
    std::size_t variables = 0;
    for (; environment[variables] != nullptr; ++variables) add(environment[variables]);
    add(call.kernel.channel().settings.runtime_path.view());
    return {text.view(), arguments, variables};
}

void close_on_exec(const Descriptors& descriptors) {
    for (int fd = 0; fd < descriptors.end(); ++fd) {
        if (sys(SYS_fcntl, fd, F_GETFD) == FD_CLOEXEC) sys(SYS_close, fd);
    }
    const int first_own = std::max(descriptors.own_start(), descriptors.end());
    const int kept = descriptors.far_end();
    if (kept > first_own) sys(SYS_close_range, first_own, kept - 1, 0);
    sys(SYS_close_range, std::max(first_own, kept + 1), UINT_MAX, 0);
}

}  // namespace

void note_for_exec(const Call& call) {
    if (call.number == SYS_execve || call.number == SYS_execveat) return;
    if (call.undo() >= Undo::inherited ||
        (call.number == SYS_close_range && (call.args[2] & CLOSE_RANGE_CLOEXEC) != 0)) {
        call.kernel.facts().needs_real_exec = true;
    } else if (call.undo() == Undo::closing &&
               (call.number == SYS_fcntl || call.number == SYS_ioctl)) {
        // So that one which was inherited is in the table.
        call.kernel.descriptors().examine(call.fd());
    }
}

bool may_execute_in_place(Kernel& kernel) {
    const Range stack = kernel.space().first_stack();
    // A program that gets real addresses must get new ones.
    return kernel.is_repeatable() && !kernel.facts().needs_real_exec &&
           !kernel.space().is_shared() && !kernel.descriptors().has_lost_track() &&
           kernel.surroundings().loader.is_ready() &&
           sys(SYS_msync, stack.start, stack.size(), MS_ASYNC) == 0;
}

bool can_execute_in_place(const Call& call) {
    const std::size_t path = files::path_index(call);
    const auto ignore = [](std::string_view) {};
    return may_execute_in_place(call.kernel) &&
           read_strings(call.args[path + 1], ignore).value_or(0) != 0 &&
           read_strings(call.args[path + 2], ignore);
}

void execute_in_place(Call& call, char** environment) {
    Kernel& kernel = call.kernel;
    HostTask& host = *call.thread.host;
    const StartStrings strings = gather_strings(call, environment);
    do {
        kernel.catch_up(host);
        set_host_mask(~kCpuSignals);
    } while (host.has_mail());
    host.close_timers();
    close_on_exec(kernel.descriptors());
    kernel.space().clear();
    kernel.surroundings().loader.start(kernel, strings);
}

}  // namespace branchfuzz::runtime::process
