#pragma once

#include <bitset>
#include <map>

#include "engine/crash/call_stack.h"

namespace branchfuzz {

/// Works out how much of a run's code lies below each of some functions: the share of its distinct
/// edges that are taken while the function is active.
class ShareCounter final : public BranchSink {
public:
    static constexpr std::size_t kMostFunctions = 128;

    /// There must be no more of `functions` than that.
    ShareCounter(CodeGuide& guide, std::span<const Location> functions);

    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;

    /// From 0 to 1, for the function at `index`.
    [[nodiscard]] double share_of(std::size_t index) const;

private:
    using Functions = std::bitset<kMostFunctions>;

    struct ThreadCalls {
        CallStack stack;
        /// The functions that are active, and the depth of the stack in each.
        Functions active{};
        std::vector<std::pair<std::size_t, std::size_t>> depths{};
    };

    ThreadCalls& current();
    void note_arrival(ThreadCalls& calls, Location place);

    CodeGuide& guide_;
    DenseIndex<Location> functions_;
    std::map<std::uint32_t, ThreadCalls> threads_;
    std::uint32_t thread_ = 0;
    /// For each edge, the functions that it has been taken below.
    DenseIndex<Edge> edges_;
    std::vector<Functions> above_;
};

}  // namespace branchfuzz
