#pragma once

#include <optional>

#include "tracer/runtime/kernel/process/powers.h"
#include "tracer/runtime/kernel/snapshot/snapshot.h"
#include "tracer/runtime/main/prefix_planner.h"
#include "tracer/runtime/main/run_supervisor.h"
#include "tracer/runtime/main/served_cpu.h"
#include "tracer/serve/open_files.h"

namespace branchfuzz::runtime {

/// Turns the guest into a server that forks, and lets a fork make run after run.
///
/// Without abi::Reuse, runs start at the entry point. With it the guest first goes on to the end of
/// its start-up. A fork made there serves the engine itself, and is restored from a snapshot after
/// each run, or in persistent mode just goes on. A run that does what cannot be undone ends its
/// process as any forked run does, and so does a crash or a timeout; the server then finishes that
/// run and forks again.
///
/// A fork may itself become a server, after a prefix of its input. It serves the inputs that have
/// that prefix, and ends at the first that does not.
class ForkServer final : public RunSupervisor {
public:
    ForkServer(const Parts& parts, ServedCpu& cpu) : RunSupervisor(parts), cpu_(cpu) {}

    /// Before the guest starts.
    void watch(Kernel& kernel, HostTask& host, Address entry);

    std::optional<long> before_call(Call& call) override;
    bool after_call(Call& call, long result) override;
    void reach_entry(Kernel& kernel) override;
    bool reach(Waypoint point, Kernel& kernel, Thread& thread) override;
    long map_for_guest(Call& call) override;
    bool restart_at_exit(Kernel& kernel, int status) override;
    void reveal_memory() override;
    bool allow_write(Address address) override;
    void enter_child() override;
    [[nodiscard]] bool hands_over(const Kernel& kernel) const override;

private:
    enum class Phase : std::uint8_t {
        starting,
        /// In a fork that makes one run from the entry point, or in any child.
        single,
        /// In a fork that is to be restored, or that a run has made unfit for that.
        restoring,
        spoiled,
        persistent,
    };
    using Preparation = serve::Server::Preparation;

    bool begin_next_input(Kernel& kernel) override;
    std::optional<long> before_start_up_call(Call& call);
    void prepare_snapshot_for(const Call& call);
    [[nodiscard]] bool has_relatives() const;
    bool nests_before(Call& call);
    void nest();
    [[noreturn]] void start_again(std::uint32_t milestone);
    void heed_obstacle();
    int capture();
    void serve();
    void await_fork(pid_t fork);
    void enter_fork();
    void begin_run(Preparation preparation);
    void start_guest_run();
    void end_run(int status);
    void spoil(std::string_view cause, std::string_view call = {});
    void count_spoiled(std::string_view cause, std::string_view call = {});

    ServedCpu& cpu_;
    Kernel* kernel_ = nullptr;
    HostTask* host_ = nullptr;
    /// Null without abi::Reuse.
    Snapshot* snapshot_ = nullptr;
    Phase phase_ = Phase::starting;
    bool is_loaded_ = false;
    bool can_restore_ = false;
    std::optional<serve::Server> server_;
    std::optional<serve::OpenFiles> open_files_;
    RunState::Mark mark_{};
    process::Powers powers_;
    /// Unless 0, the milestone at which this process was forked in the start-up.
    std::uint32_t birth_ = 0;
    /// Null where no second snapshot can be taken.
    PrefixPlanner* planner_ = nullptr;
    /// Unless 0, the snapshot is a second one, and the first was at this milestone.
    std::uint32_t nested_after_ = 0;

    // Of a reused process.
    /// A child of vfork has done what cannot be undone.
    bool is_doomed_ = false;
    std::int64_t run_start_ = 0;
    std::uint32_t runs_ = 0;
    std::uint64_t input_bytes_ = 0;
};

}  // namespace branchfuzz::runtime
