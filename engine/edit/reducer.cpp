#include "engine/edit/reducer.h"

#include "tracer/base/hash.h"

namespace branchfuzz {

/// The patches that an input has taken, in the positions that it had before the first.
class Reducer::Changes {
public:
    [[nodiscard]] bool empty() const { return taken_.empty(); }
    [[nodiscard]] bool allow(const Patch& patch) const {
        return std::ranges::none_of(taken_, [&](const Taken& each) {
            return each.removed.overlaps({patch.at, patch.at + patch.removed});
        });
    }
    /// The patch for the input as it is now.
    [[nodiscard]] Patch moved(Patch patch) const {
        const std::size_t at = patch.at;
        for (const Taken& each : taken_) {
            if (each.removed.end <= at) patch.at += each.added - each.removed.size();
        }
        return patch;
    }
    void add(const Patch& patch) {
        taken_.push_back({{patch.at, patch.at + patch.removed}, patch.bytes.size()});
    }

private:
    struct Taken {
        Stretch removed;
        std::size_t added;
    };

    std::vector<Taken> taken_;
};

Reducer::Trial Reducer::one_by_one(Test test) {
    return [test = std::move(test)](std::span<const Mutant> inputs) {
        std::vector<bool> answers;
        for (const Mutant& input : inputs) answers.push_back(test(input.data));
        return answers;
    };
}

bool Reducer::adopt(Mutant candidate) {
    const std::uint64_t hash = hash_bytes(candidate.data);
    if (refused_.contains(hash) || candidate.data == best_.data) return false;
    if (!trial_({&candidate, 1}).front()) {
        refused_.insert(hash);
        return false;
    }
    best_ = std::move(candidate);
    return true;
}

bool Reducer::attempt_each(std::size_t count, const std::function<Patch(std::size_t)>& patch_at) {
    Changes changes;
    for (std::size_t next = 0; next < count;) {
        std::vector<Patch> patches;
        std::vector<Mutant> candidates;
        while (next < count && patches.size() < width_) {
            Patch patch = patch_at(next++);
            if (!changes.allow(patch)) continue;
            Mutant candidate = best_.with(changes.moved(patch));
            if (refused_.contains(hash_bytes(candidate.data)) || candidate.data == best_.data)
                continue;
            patches.push_back(std::move(patch));
            candidates.push_back(std::move(candidate));
        }
        if (patches.empty()) break;

        const std::vector<bool> works = trial_(candidates);
        std::vector<Patch> working;
        for (std::size_t i = 0; i < patches.size(); ++i) {
            if (!works[i]) {
                refused_.insert(hash_bytes(candidates[i].data));
                continue;
            }
            if (working.empty()) {
                best_ = std::move(candidates[i]);
                changes.add(patches[i]);
            }
            working.push_back(std::move(patches[i]));
        }
        if (working.size() > 1) try_together(std::span(working).subspan(1), changes);
    }
    return !changes.empty();
}

/// Patches that work one by one mostly work together.
void Reducer::try_together(std::span<const Patch> patches, Changes& changes) {
    Mutant candidate = best_;
    Changes all = changes;
    for (const Patch& patch : patches) {
        if (!all.allow(patch)) continue;
        candidate.replace(all.moved(patch).at, patch.removed, patch.bytes);
        all.add(patch);
    }
    candidate.mend_sums();
    if (adopt(std::move(candidate))) changes = std::move(all);
}

// From the end, since what follows a part is more often unused than what leads to it.
bool Reducer::remove_blocks(std::size_t size, std::size_t step) {
    const std::size_t whole = best_.data.size();
    const std::size_t count = (whole + step - 1) / step;
    return attempt_each(count, [&](std::size_t index) {
        const std::size_t start = (count - 1 - index) * step;
        return Patch{start, std::min(size, whole - start), {}};
    });
}

}  // namespace branchfuzz
