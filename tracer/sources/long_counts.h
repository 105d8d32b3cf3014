#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Follows a long run's counters past 2^32. Wider ones would cost every run its speed, so these are
/// looked at often enough that none can move by 2^31 in between.
class LongCounts {
public:
    void sample(std::span<const std::uint32_t> counts);
    /// The run's last counts, with what they have lost. Valid until `clear`.
    EdgeCounts complete(const EdgeCounts& last);
    void clear() { totals_.clear(); }

private:
    std::vector<std::int64_t> totals_;
    std::vector<std::uint32_t> counts_;
    std::vector<EdgeCounts::Excess> excess_;
};

}  // namespace branchfuzz
