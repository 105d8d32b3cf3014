#include "tracer/runtime/journal/player_server.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

namespace branchfuzz::runtime::journal {
namespace {

using Command = abi::HistoryLink::Command;

/// Leaves the process with nothing of the run but its journal. Its forks are never waited for.
void leave_run(Kernel& kernel) {
    set_host_mask(~(kCpuSignals & ~signal_bit(SIGSYS)));
    sys(SYS_prctl, PR_SET_PDEATHSIG, 0);
    sys(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
    const SignalAction ignore{kIgnoreAction};
    sys(SYS_rt_sigaction, SIGCHLD, &ignore, nullptr, sizeof ignore.mask);
    for (const ProcessRecord& other : kernel.run().processes.records()) {
        if (other.id > 0 && other.id != sys(SYS_getpid)) sys(SYS_kill, other.id.load(), SIGKILL);
    }
    sys(SYS_close_range, 0, UINT_MAX, 0);
    rusage usage{};
    sys(SYS_getrusage, RUSAGE_SELF, &usage);
    kernel.channel().history.peak_memory = usage.ru_maxrss * 1024;
    kernel.space().clear();
}

/// One player's side of the link.
class PlayerServer {
public:
    PlayerServer(Kernel& kernel, Player& player)
        : kernel_(kernel), link_(kernel.channel().history), player_(player) {}

    void answer() {
        player_.report();
        link_.is_ready = link_.is_answered = true;
        abi::ring(kernel_.channel().control.doorbell);
    }

    void serve_one() {
        while (link_.bells[number_] == rings_) abi::wait_while(link_.bells[number_], rings_);
        ++rings_;
        const Command command = link_.command;
        switch (command) {
            case Command::trace: map_flow(); [[fallthrough]];
            case Command::run:
            case Command::trace_in_detail: player_.run(); break;
            case Command::fork: return fork();
            case Command::read: read(); break;
            case Command::view: player_.view(link_.argument, link_.thread); break;
            case Command::quit: break;
        }
        answer();
        if (command == Command::quit) sys(SYS_exit_group, 0);
    }

private:
    /// The child answers.
    void fork() {
        const long child = sys(SYS_clone, SIGCHLD, 0, 0, 0);
        if (child > 0) return;
        if (child < 0) link_.failure = Failure::no_memory;
        number_ = link_.argument % link_.bells.size();
        rings_ = link_.bells[number_];
        answer();
    }

    void read() {
        const Address start = link_.argument;
        const bool is_own = kernel_.space().own_memory().overlaps({start, start + 1});
        const std::uint64_t size =
            is_own ? 0 : std::min<std::uint64_t>(link_.size, link_.data.size());
        link_.size = size - guarded_copy(link_.data.data(), reinterpret_cast<void*>(start), size);
    }

    /// A fork has none of the channel's pages, and to fault on each takes longer than to fill it.
    void map_flow() {
        constexpr int kPopulateRead = 22;
        constexpr std::uint64_t kRecordsInTick = 4;
        player_.report();
        const std::uint64_t records = std::min<std::uint64_t>(
            (link_.until.ticks - link_.now.ticks) * kRecordsInTick, abi::HistoryLink::kEnough);
        sys(SYS_madvise, link_.flow.data(), records * sizeof(abi::FlowRecord), kPopulateRead);
    }

    Kernel& kernel_;
    abi::HistoryLink& link_;
    Player& player_;
    std::uint64_t number_ = 0;
    std::uint32_t rings_ = 0;
};

}  // namespace

void serve_history(Kernel& kernel, Player& player) {
    leave_run(kernel);
    player.begin();
    PlayerServer server(kernel, player);
    server.answer();
    for (;;) server.serve_one();
}

}  // namespace branchfuzz::runtime::journal
