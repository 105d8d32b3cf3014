#pragma once

#include <functional>
#include <unordered_set>

#include "engine/edit/mutant.h"

namespace branchfuzz {

/// Makes an input simpler, and keeps some property of it. Its user says which patches to try.
class Reducer {
public:
    /// Says which of the inputs have the property. It is not asked again about one that has not.
    using Trial = std::function<std::vector<bool>(std::span<const Mutant>)>;
    using Test = std::function<bool(ByteView)>;
    static Trial one_by_one(Test test);

    /// `best` has the property at every moment, so also after a trial has thrown. A trial gets up
    /// to `width` inputs.
    Reducer(Mutant& best, Trial trial, std::size_t width = 1)
        : best_(best), trial_(std::move(trial)), width_(width) {}

    [[nodiscard]] ByteView best() const { return best_.data; }

    [[nodiscard]] const Layout& layout() const { return best_.layout; }

    // Each returns whether the input has changed.
    bool adopt(Mutant candidate);
    bool attempt(const Patch& patch) { return adopt(best_.with(patch)); }
    /// All are patches of the input as it is now. Of those that overlap, the first that works
    /// counts.
    bool attempt_each(std::size_t count, const std::function<Patch(std::size_t)>& patch_at);
    bool attempt_each(std::span<const Patch> patches) {
        return attempt_each(patches.size(), [&](std::size_t index) { return patches[index]; });
    }
    /// Takes out `size` bytes at each multiple of `step`.
    bool remove_blocks(std::size_t size, std::size_t step);

private:
    class Changes;

    void try_together(std::span<const Patch> patches, Changes& changes);

    Mutant& best_;
    Trial trial_;
    std::size_t width_;
    std::unordered_set<std::uint64_t> refused_;
};

}  // namespace branchfuzz
