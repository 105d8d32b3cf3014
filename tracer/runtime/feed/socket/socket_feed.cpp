#include "tracer/runtime/feed/socket/socket_feed.h"

#include <sys/ioctl.h>
#include <sys/wait.h>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/exit.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

using Stage = Connection::Stage;
using Step = serve::Dialogue::Step;

/// Why a process should take the next step. Each includes those before it.
enum Claim : std::uint8_t { no_claim, has_our_end, has_the_socket, watches_the_socket };

std::int64_t time_until(Kernel& kernel, std::int64_t deadline) {
    return deadline == kNever ? kNever : std::max<std::int64_t>(deadline - kernel.clock().now(), 0);
}

void pass_time_until(Kernel& kernel, std::int64_t deadline) {
    if (kernel.is_repeatable()) return kernel.clock().advance_to(deadline);
    const std::int64_t time = time_until(kernel, deadline);
    kernel.channel().control.run.excused += time;
    const timespec limit = abi::to_timespec(time);
    sys(SYS_nanosleep, &limit, nullptr);
}

/// So that some call is attempted, even if all of them wait for futexes.
void wake_a_thread(Kernel& kernel) {
    kernel.scheduler().threads().front()->wait.is_blocked = false;
}

/// A call that has blocked in Linux for only a few milliseconds may be waiting for the gatekeeper.
bool may_go_on_by_itself(Kernel& kernel) {
    constexpr std::uint32_t kEnoughAttempts = 50;
    return std::ranges::any_of(kernel.scheduler().threads(), [](const Thread* thread) {
        return thread->wait.what == Wait::For::slow_call &&
               thread->wait.slow_attempts < kEnoughAttempts;
    });
}

}  // namespace

Feed::Use SocketFeed::use_by(const Call& call) {
    return now_.speaker == call.kernel.facts().id ? Use::reads : Use::none;
}

std::optional<std::size_t> SocketFeed::prefix_used(const Call& call) {
    const bool is_clean = use_by(call) != Use::none && !had_unread_ &&
                          now_.dialogue.is_between_messages() && can_go_on();
    return is_clean ? std::optional(now_.dialogue.position()) : std::nullopt;
}

std::optional<long> SocketFeed::answer(Call& call) {
    Kernel& kernel = call.kernel;
    if (process::ends_process(call)) standstill_.leave(kernel);
    if (use_by(call) == Use::none) return std::nullopt;
    now_.speaker = 0;
    const abi::Messages messages = input();
    // The solver works on the last message, and a log has room for only a few turns of a compare.
    if (const std::size_t position = now_.dialogue.position();
        channel_.settings.log_compares && position < messages.end() &&
        messages.after(position) == messages.end())
        std::fill_n(channel_.edges.counters.begin(), channel_.edges.size(), 0);
    now_.dialogue.speak(channel_, kernel.descriptors().far_end(), messages);
    standstill_.note_activity(kernel);
    return std::nullopt;
}

bool SocketFeed::end_idleness(Kernel& kernel, const Awaited& awaited) {
    if (!now_.is_over && may_go_on_by_itself(kernel)) {
        kernel.scheduler().note_event();
    } else if (!now_.is_over) {
        if (const auto all = standstill_.await(kernel, report(kernel, awaited))) {
            kernel.run().connection.stage() == Stage::open ? converse(kernel, *all)
                                                           : reach(kernel, *all);
            standstill_.note_activity(kernel);
        }
    }
    if (now_.is_over) end(kernel);
    return true;
}

/// Of this process.
Standstill::Report SocketFeed::report(Kernel& kernel, const Awaited& awaited) {
    Standstill::Report own{.deadline = awaited.deadline};
    const std::uint32_t step = now_.dialogue.steps();
    for (Thread* thread : kernel.scheduler().threads()) {
        std::uint32_t& since = thread->sleeps_since;
        since = !thread->wait.is_sleep() ? 0 : since != 0 ? since : step;
        if (since == step) own.pause_end = std::min(own.pause_end, thread->wait.deadline);
    }

    const Connection& connection = kernel.run().connection;
    if (connection.stage() != Stage::open) {
        own.claim = find_listener(kernel, awaited);
        return own;
    }
    const Descriptors& table = kernel.descriptors();
    bool watches = false;
    for (int fd = 0; fd < table.end(); ++fd) {
        if (table.peek(fd).kind != Descriptor::Kind::socket || !connection.is_on(kernel, fd))
            continue;
        own.has_socket = true;
        own.has_unread = own.has_unread || serve::queued_bytes(fd, FIONREAD) != 0;
        watches = watches || awaited.may_watch(table, fd);
    }
    if (table.far_end() >= 0)
        own.claim = watches ? watches_the_socket : own.has_socket ? has_the_socket : has_our_end;
    return own;
}

/// Marks the sockets that are the endpoint, and returns this process's claim.
int SocketFeed::find_listener(Kernel& kernel, const Awaited& awaited) {
    Descriptors& table = kernel.descriptors();
    int claim = no_claim;
    listener_ = -1;
    int best = 0;
    for (int fd = 0; fd < table.end(); ++fd) {
        const Descriptor::Kind kind = table.peek(fd).kind;
        if (kind != Descriptor::Kind::socket && kind != Descriptor::Kind::unexamined) continue;
        const std::optional<abi::SocketName> name = serve::listening_name(fd);
        if (!name) continue;
        Descriptor& socket = table.examine(fd);
        if (channel_.settings.endpoint.is_dialled ||
            !serve::is_endpoint(channel_.settings.endpoint, *name)) {
            if (name->type != SOCK_DGRAM || socket.object == Descriptor::kNamed)
                now_.listeners.add(*name);
            continue;
        }
        socket.object = Descriptor::kEndpoint;
        const int own = awaited.may_watch(table, fd) ? watches_the_socket : has_the_socket;
        // The native supervisor takes IPv4 first too.
        if (const int rank = (2 * own) + (name->family() == AF_INET ? 1 : 0); rank > best) {
            best = rank;
            listener_ = fd;
            claim = own;
        }
    }
    return claim;
}

void SocketFeed::reach(Kernel& kernel, const Standstill::Report& all) {
    if (channel_.control.run.crashed) {
        now_.is_over = true;
        return;
    }
    Connection& connection = kernel.run().connection;
    // It may still be starting, or may only look at its socket now and then.
    const bool is_ready = all.claim == watches_the_socket ||
                          (all.claim == has_the_socket && now_.waited >= abi::kSecond);
    if (connection.stage() == Stage::knocked || listener_ < 0 ||
        (!is_ready && all.deadline != kNever))
        return wait_for_opening(kernel, all.deadline);

    // Of several sockets that share a port, Linux then chooses this one.
    if (unsigned cpu = 0; sys(SYS_getcpu, &cpu, nullptr, nullptr) == 0)
        sys(SYS_setsockopt, listener_, SOL_SOCKET, SO_INCOMING_CPU, &cpu, sizeof cpu);
    const abi::SocketName name = serve::destination_of(channel_, serve::own_name(listener_));
    if (const long result = connection.reach(kernel, name); result != 0) {
        serve::refuse(channel_, {"cannot connect to ", serve::option_for(name).view(), ": ",
                                 serve::error_text(result),
                                 ".\nHave the program listen on 127.0.0.1, or on a path in /tmp."});
    }
    now_.dialogue.open(connection.is_stream(), connection.is_stream() ? abi::SocketName{} : name);
    now_.has_begun = true;
    now_.waited = 0;
}

void SocketFeed::wait_for_opening(Kernel& kernel, std::int64_t deadline) {
    const bool has_knocked = kernel.run().connection.stage() == Stage::knocked;
    const std::int64_t patience = (now_.listeners.empty() || has_knocked ? 30 : 5) * abi::kSecond;
    const std::int64_t time = time_until(kernel, deadline);
    if (time <= patience - now_.waited && kernel.supervisor().skip_time(kernel, time)) {
        now_.waited += time;
        return pass_time_until(kernel, deadline);
    }
    if (!has_knocked) now_.listeners.refuse_wrong_endpoint(channel_);
    serve::refuse(channel_, {channel_.launch.program.view(),
                             " listens on the socket of --socket, and accepts no connection.\n"
                             "--stderr FILE shows what it printed. If it is slow to, raise -t."});
}

void SocketFeed::converse(Kernel& kernel, const Standstill::Report& all) {
    if (!std::exchange(now_.has_begun, true))
        now_.dialogue.open(kernel.run().connection.is_stream());
    const int fd = kernel.descriptors().far_end();
    // Before the snapshot there is no input yet, and any may come.
    constexpr std::array<std::uint8_t, 1> kAnyInput{};
    const bool is_starting = channel_.control.phase == abi::Phase::starting;
    const serve::Dialogue::Idle idle{all.has_socket, all.has_unread,
                                     time_until(kernel, all.deadline),
                                     time_until(kernel, all.pause_end)};
    had_unread_ = all.has_unread;
    switch (fd < 0 ? Step::end
                   : now_.dialogue.next(channel_, fd,
                                        is_starting ? abi::Messages(kAnyInput) : input(), idle)) {
        case Step::let_run: break;
        case Step::pass_time: pass_time_until(kernel, all.deadline); break;
        case Step::speak:
            now_.speaker = kernel.facts().id;
            wake_a_thread(kernel);
            break;
        case Step::end: now_.is_over = true; break;
    }
}

/// Children go first, so that a process which is to be restored is left alone.
void SocketFeed::end(Kernel& kernel) {
    standstill_.wake_all(kernel);
    kernel.run().processes.start_next_child();
    while (kernel.run().processes.has_others() &&
           sys(SYS_wait4, -1, nullptr, __WALL, nullptr) != -ECHILD) {
    }
    wake_a_thread(kernel);
}

void SocketFeed::mark() {
    mark_ = now_;
    logged_at_mark_ = channel_.conversation.size;
}

void SocketFeed::rewind(Kernel& kernel) {
    // A run that was killed may have left datagrams.
    const int fd = kernel.descriptors().far_end();
    while (fd >= 0 && !kernel.run().connection.is_stream() &&
           sys(SYS_recvfrom, fd, nullptr, 0, MSG_DONTWAIT, nullptr, nullptr) >= 0) {
    }
    now_ = mark_;
    had_unread_ = false;
    channel_.conversation.size = logged_at_mark_;
    shared_.standstill.forget_processes();
}

}  // namespace branchfuzz::runtime
