#pragma once

#include <functional>
#include <map>

#include "tracer/history/chunk.h"
#include "tracer/history/players.h"
#include "tracer/sources/channel_modules.h"

namespace branchfuzz {

/// One run of a Linux program, in which any moment can be gone to (abi/history.h). It is that of
/// the process with the finding, from the start of its program up to the finding.
///
/// To go back is to go on from a checkpoint. Up to 24 are kept, densest around the last moment
/// that was asked for. Any method may throw NoHistory.
class History {
public:
    struct Run {
        ByteView input;
        Duration timeout{};
        Schedule schedule = kUsualSchedule;
        /// If the run has no finding, the history is that of its first process, to its end.
        bool takes_any_end = false;
        /// It ends at the last fault, which the program has turned into its panic.
        bool ends_at_fault = false;
    };

    /// Makes the run, under the translator.
    History(TargetSpec spec, ModuleSet& modules, const Run& run);

    /// As far as it is known at the end of the history. One that has exited has no status.
    [[nodiscard]] const Outcome& outcome() const { return outcome_; }
    [[nodiscard]] Moment start() const { return players_.first().now; }
    [[nodiscard]] Moment end() const { return end_; }
    [[nodiscard]] Moment now() const { return current_.now; }

    /// Goes to the first moment that is not before `moment`.
    void go_to(Moment moment);

    /// Each gives `visit` the history in chunks, for as long as that returns true: the part from
    /// now on; and the part before `end`, last chunk first. They leave it at the end of the last
    /// chunk, where it is during each call too.
    using Visit = std::function<bool(const Chunk&)>;
    void scan_forward(const Visit& visit);
    void scan_backward(Moment end, const Visit& visit);
    /// Runs one instruction, and gives that as a chunk, which is valid until the next call.
    const Chunk& step();
    /// Runs on a little way, and gives the records in detail. They are valid until the next call.
    std::span<const FlowRecord> trace_in_detail();

    /// As many of the bytes as are mapped now, up to 64 KiB.
    Bytes read(std::uint64_t address, std::size_t size);
    /// The one that runs the next instruction; and all of them.
    ThreadView running_thread() { return players_.view(current_, current_.running_slot); }
    std::vector<ThreadView> threads();

    /// A file that had code in the process at its end.
    struct LoadedModule {
        ModuleId id;
        std::uint64_t base;
        std::uint64_t end;
        bool is_covered;
    };
    [[nodiscard]] const std::vector<LoadedModule>& modules() const { return loaded_; }
    /// Null if there is none.
    [[nodiscard]] const LoadedModule* module_at(std::uint64_t address) const;
    /// In any of those, covered or not.
    [[nodiscard]] Location locate(std::uint64_t address) const;
    /// 0 if its module is not there.
    [[nodiscard]] std::uint64_t address_of(Location location) const;

private:
    using Player = Players::Player;

    TargetProcess& make_run(const Run& run);
    void run_with_checkpoints(Moment moment);
    void keep_checkpoint(Moment wanted);
    bool trace_to(Moment moment);

    TargetProcess process_;
    Outcome outcome_;
    Players players_;
    Moment end_;
    std::vector<LoadedModule> loaded_;
    std::size_t most_checkpoints_;
    std::map<Moment, Player> checkpoints_;
    Player current_;
    Chunk chunk_;
};

}  // namespace branchfuzz
