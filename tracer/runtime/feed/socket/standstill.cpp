#include "tracer/runtime/feed/socket/standstill.h"

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

/// A zombie has, too. Its descriptors are closed by then.
bool has_ended(pid_t id, int milliseconds) {
    const serve::File process(sys(SYS_pidfd_open, id, 0));
    pollfd ended{process.fd(), POLLIN, 0};
    while (process && sys(SYS_poll, &ended, 1, milliseconds) == -EINTR) {
    }
    return process.fd() == -ESRCH || ended.revents != 0;
}

}  // namespace

void Standstill::Shared::forget_processes() {
    for (Seat& seat : std::span(seats).first(std::min(seats_used.exchange(0), seats.size()))) {
        seat.idle_after = 0;
        seat.leaving = seat.gone = 0;
    }
}

Standstill::Seat* Standstill::own_seat(Kernel& kernel) {
    ProcessTable& processes = kernel.run().processes;
    const ProcessRecord* const own = processes.find(static_cast<pid_t>(sys(SYS_getpid)));
    shared_.seats_used = processes.records().size();
    return own != nullptr ? &shared_.seats[own - processes.records().data()] : nullptr;
}

/// It waits for one that is about to exit, since that closes descriptors and sends SIGCHLD.
bool Standstill::is_present(Kernel& kernel, std::size_t index) {
    constexpr int kLongestExit = 1000;
    const pid_t id = kernel.run().processes.records()[index].id;
    Seat& seat = shared_.seats[index];
    if (id == 0 || seat.gone == id) return false;
    if (seat.leaving != id || !has_ended(id, kLongestExit)) return true;
    seat.gone = id;
    ++shared_.activity;
    return false;
}

/// One that a signal ends says nothing.
bool Standstill::look_for_the_dead(Kernel& kernel) {
    const std::span<ProcessRecord> records = kernel.run().processes.records();
    bool has_found = false;
    for (std::size_t i = 0; i < records.size(); ++i) {
        const pid_t id = records[i].id;
        if (id <= 0 || shared_.seats[i].gone == id || !has_ended(id, 0)) continue;
        shared_.seats[i].gone = id;
        ++shared_.activity;
        has_found = true;
    }
    return has_found;
}

Standstill::Seat* Standstill::next_to_try(Kernel& kernel, const Seat& own) {
    const std::size_t count = kernel.run().processes.records().size();
    for (std::size_t step = 1; step < count; ++step) {
        const std::size_t index = (&own - shared_.seats.data() + step) % count;
        if (is_present(kernel, index) && shared_.seats[index].idle_after != shared_.activity)
            return &shared_.seats[index];
    }
    return nullptr;
}

/// Returns the seat of the process whose step it is.
Standstill::Seat* Standstill::combine(Kernel& kernel, Report& all) {
    Seat* chosen = nullptr;
    for (std::size_t i = 0; i < kernel.run().processes.records().size(); ++i) {
        if (!is_present(kernel, i)) continue;
        const Report& each = shared_.seats[i].report;
        if (each.claim >= all.claim) chosen = &shared_.seats[i];
        all = {all.has_socket || each.has_socket, all.has_unread || each.has_unread,
               std::min(all.deadline, each.deadline), std::min(all.pause_end, each.pause_end),
               std::max(all.claim, each.claim)};
    }
    return chosen;
}

std::optional<Standstill::Report> Standstill::await(Kernel& kernel, const Report& own) {
    if (!kernel.run().processes.has_others()) return own;
    Seat* const seat = own_seat(kernel);
    while (seat == nullptr) sys(SYS_exit_group, 0);
    const std::uint32_t rings = seat->bell;
    const bool has_run = kernel.scheduler().events() != events_;
    if (has_run) ++shared_.activity;
    const std::uint64_t tried_after = woke_after_ + (has_run ? 1 : 0);

    Seat* next = next_to_try(kernel, *seat);
    if (tried_after == shared_.activity && !Thread::current().host->has_mail()) {
        seat->report = own;
        seat->idle_after = tried_after;
        Report all;
        if (next == nullptr) next = combine(kernel, all);
        if (next == seat) {
            seat->idle_after = 0;
            return all;
        }
        let_next_process_start(kernel);
        if (next != nullptr) abi::ring(next->bell);
        sleep(kernel, *seat, rings);
        seat->idle_after = 0;
    }
    // What an exit does must be there before any call is tried, or not, in every run alike.
    for (std::size_t i = 0; i < kernel.run().processes.records().size(); ++i) is_present(kernel, i);
    woke_after_ = shared_.activity;
    kernel.scheduler().note_event();
    kernel.catch_up(*Thread::current().host);
    events_ = kernel.scheduler().events();
    return std::nullopt;
}

void Standstill::sleep(Kernel& kernel, Seat& own, std::uint32_t rings) {
    const abi::RunReport& run = kernel.channel().control.run;
    const auto own_time = [&] { return abi::now() - run.excused; };
    const std::int64_t deadline = own_time() + (20 * abi::kMillisecond);
    do {
        abi::wait_while(own.bell, rings, abi::kMillisecond);
        if (shared_.era == era_) continue;
        set_host_mask(~std::uint64_t{0});
        for (;;) sys(SYS_pause);
    } while (own.bell == rings && !run.timed_out && own_time() < deadline &&
             !look_for_the_dead(kernel));
}

void Standstill::note_activity(Kernel& kernel) {
    woke_after_ = ++shared_.activity;
    kernel.scheduler().note_event();
    events_ = kernel.scheduler().events();
}

void Standstill::leave(Kernel& kernel) {
    Seat* const seat = kernel.run().processes.has_others() ? own_seat(kernel) : nullptr;
    if (seat == nullptr) return;
    ++shared_.activity;
    Seat* const next = next_to_try(kernel, *seat);
    seat->leaving = static_cast<pid_t>(sys(SYS_getpid));
    if (next != nullptr) abi::ring(next->bell);
}

void Standstill::wake_all(Kernel& kernel) {
    if (!kernel.run().processes.has_others()) return;
    for (Seat& seat : std::span(shared_.seats).first(kernel.run().processes.records().size()))
        abi::ring(seat.bell);
}

bool Standstill::are_others_idle(Kernel& kernel) {
    const Seat* const own = own_seat(kernel);
    look_for_the_dead(kernel);
    for (std::size_t i = 0; i < kernel.run().processes.records().size(); ++i) {
        if (&shared_.seats[i] != own && is_present(kernel, i) && shared_.seats[i].idle_after == 0)
            return false;
    }
    return true;
}

}  // namespace branchfuzz::runtime
