#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::descriptors {
namespace {

using Kind = Descriptor::Kind;

/// Puts `descriptor` in the place of `fd`, and drops the timer or signalfd that only it stood for.
void replace(Kernel& kernel, int fd, const Descriptor& descriptor) {
    const Descriptor old = kernel.descriptors().peek(fd);
    kernel.descriptors().set(fd, descriptor);
    if (old.kind != Kind::timer && old.kind != Kind::signals) return;
    if (kernel.descriptors().find(old.kind, old.object) >= 0) return;
    kernel.signals().remove_file(old.object);
    if (Timer* const timer = kernel.timers().find(Timer::Kind::file, old.object))
        kernel.timers().remove(*timer);
}

long note_copy(Call& call, long fd) {
    if (fd < 0) return fd;
    Descriptor copy = call.kernel.descriptors().peek(call.fd());
    if (copy.kind == Kind::closed) copy.kind = Kind::unexamined;
    replace(call.kernel, static_cast<int>(fd), copy);
    return fd;
}

}  // namespace

long note_new(Kernel& kernel, long fd, Kind kind, int object) {
    if (fd >= 0) {
        kernel.descriptors().set(
            static_cast<int>(fd),
            {.kind = kind, .object = object, .milestone = kernel.run().processes.milestone()});
    }
    return fd;
}

long make(Call& call) {
    return note_new(call.kernel, pass(call));
}

long make_watcher(Call& call) {
    call.kernel.descriptors().note_outside();
    return note_new(call.kernel, pass(call), Kind::other);
}

long eventfd(Call& call) {
    const bool is_semaphore = call.number == SYS_eventfd2 && (call.args[1] & EFD_SEMAPHORE) != 0;
    return note_new(call.kernel, pass(call), is_semaphore ? Kind::semaphore : Kind::event);
}

long epoll_create(Call& call) {
    return note_new(call.kernel, pass(call), Kind::poll_set);
}

long make_pair(Call& call) {
    const bool are_sockets = call.number == SYS_socketpair;
    const long result = pass(call);
    std::array<int, 2> ends{};
    if (result != 0 || !read_guest(call.args[are_sockets ? 3 : 0], ends)) return result;
    const int pair = call.kernel.descriptors().next_object();
    for (const int end : ends)
        note_new(call.kernel, end, are_sockets ? Kind::socket : Kind::pipe, pair);
    return 0;
}

long duplicate(Call& call) {
    return note_copy(call, pass(call));
}

long close(Call& call) {
    const long result = pass(call);
    if (result != -EBADF) replace(call.kernel, call.fd(), {});
    return result;
}

long close_range(Call& call) {
    Descriptors& table = call.kernel.descriptors();
    const auto [first, last] = closed_by(call);
    const auto own_start = static_cast<unsigned>(table.own_start());
    const bool closes = (call.args[2] & CLOSE_RANGE_CLOEXEC) == 0;
    if (first > last || !closes) return pass(call);
    if (first < own_start) {
        call.args[1] = std::min(last, own_start - 1);
        if (const long result = pass(call); result != 0) return result;
    }
    for (unsigned fd = first; fd <= last && fd < static_cast<unsigned>(table.end()); ++fd) {
        if (fd >= own_start && !table.is_own(static_cast<int>(fd))) sys(SYS_close, fd);
        replace(call.kernel, static_cast<int>(fd), {});
    }
    return 0;
}

long fcntl(Call& call) {
    switch (call.number_at(1)) {
        case F_DUPFD:
        case F_DUPFD_CLOEXEC: return duplicate(call);
        case F_SETLKW:
        case F_OFD_SETLKW: return pass_blocking(call);
        case F_SETOWN:
            call.args[2] = call.kernel.run().processes.to_host(call.number_at(2));
            return pass(call);
        default: return pass(call);
    }
}

Undo undo_fcntl(const Call& call) {
    switch (call.number_at(1)) {
        case F_GETFD:
        case F_GETFL:
        case F_GETLK:
        case F_OFD_GETLK:
        case F_GETOWN:
        case F_GETPIPE_SZ:
        case F_GET_SEALS: return Undo::nothing;
        case F_DUPFD:
        case F_DUPFD_CLOEXEC: return Undo::opening;
        case F_SETFD: return Undo::closing;
        case F_SETFL:
        case F_SETLK:
        case F_SETLKW:
        case F_OFD_SETLK:
        case F_OFD_SETLKW:
        case F_SETPIPE_SZ:
        case F_ADD_SEALS: return Undo::settings;
        default: return Undo::unknown;
    }
}

long ioctl(Call& call) {
    return static_cast<unsigned>(call.args[1]) == TIOCGPTPEER ? make(call) : pass(call);
}

Undo undo_ioctl(const Call& call) {
    constexpr unsigned kNewTcgets = 0x802c542a;
    constexpr unsigned kOfSockets = 0x89;
    constexpr unsigned kOfSharedExtents = 0x94;
    switch (const auto request = static_cast<unsigned>(call.args[1])) {
        case TCGETS:
        case kNewTcgets:
        case TIOCGWINSZ:
        case TIOCGPGRP:
        case TIOCOUTQ:
        case SIOCGIFNAME:
        case SIOCGIFINDEX:
        case SIOCGIFCONF:
        case SIOCGIFFLAGS:
        case SIOCGIFADDR:
        case SIOCGIFNETMASK:
        case SIOCGIFHWADDR:
        case SIOCGIFMTU:
        case FIONREAD: return Undo::nothing;
        case FIOCLEX:
        case FIONCLEX: return Undo::closing;
        case TIOCGPTPEER: return Undo::opening;
        case TIOCSCTTY:
        case TIOCNOTTY:
        case TIOCSPGRP: return Undo::impossible;
        default:
            // Those of terminals and sockets act on the descriptor, and those of file systems on
            // its file.
            if (_IOC_TYPE(request) == 'T' || _IOC_TYPE(request) == kOfSockets)
                return Undo::settings;
            return _IOC_TYPE(request) == 'f' || _IOC_TYPE(request) == kOfSharedExtents
                       ? Undo::files
                       : Undo::unknown;
    }
}

std::pair<unsigned, unsigned> closed_by(const Call& call) {
    const bool replaces = call.number == SYS_dup2 || call.number == SYS_dup3;
    const auto first = static_cast<unsigned>(call.args[replaces ? 1 : 0]);
    return {first, call.number == SYS_close_range ? static_cast<unsigned>(call.args[1]) : first};
}

}  // namespace branchfuzz::runtime::descriptors
