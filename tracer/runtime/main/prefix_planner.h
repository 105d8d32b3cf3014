/// Decides when a second snapshot is worth taking, after a prefix of the input such as a login.
///
/// It keeps what the prefixes that recent inputs share have cost to run again and again. Once that
/// is a few times what a snapshot costs, one is taken; so little is lost if the prefix changes soon
/// after.
#pragma once

#include <span>

#include "tracer/abi/channel.h"
#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

class PrefixPlanner {
public:
    explicit PrefixPlanner(abi::Channel& channel) : channel_(channel) {}

    /// At the start of a run from the first snapshot.
    void begin_run();
    [[nodiscard]] bool has_plan() const { return planned_ != 0; }
    /// The run has used `size` bytes of its input. Returns whether the snapshot is to be here.
    bool reach(std::size_t size);

    /// At that snapshot: takes the prefix's counts out of the run's, and keeps them.
    void keep_counts();
    [[nodiscard]] bool has_prefix() const;
    /// For each run from there, so that it counts the same edges as one from the first snapshot.
    void add_counts() const;

private:
    struct Point {
        std::size_t size;
        /// Of getting here: the least time, and all of it since this prefix came.
        std::int64_t cost;
        std::int64_t spent;
    };
    struct Count {
        std::uint32_t slot;
        std::uint32_t count;
    };

    [[nodiscard]] std::int64_t own_time() const {
        return abi::now() - channel_.control.run.excused;
    }
    void note_counts(Table<Count, abi::EdgeSlots::kCapacity>& counts) const;

    abi::Channel& channel_;
    std::int64_t start_ = 0;
    std::size_t planned_ = 0;
    Table<Point, 64> points_;
    /// The start of the last input.
    std::size_t known_size_ = 0;
    std::array<std::uint8_t, 64 << 10> known_;
    /// At the start of a run with a plan, since the engine may have put the start-up's there.
    Table<Count, abi::EdgeSlots::kCapacity> counts_before_;
    Table<Count, abi::EdgeSlots::kCapacity> counts_;
};

}  // namespace branchfuzz::runtime
