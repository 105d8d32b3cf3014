/// What the mutators of texts and of trees have in common.
#pragma once

#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// How often to repeat so many bytes: mostly once, and now and then enough to fill a buffer.
inline std::size_t repetitions(Random& random, std::size_t size) {
    const std::size_t room = random.one_in(16) ? 2048 : 64;
    return random.small(1 + (room / (size + 1)));
}

/// `inner`, with `before` and `after` around it so many times.
inline Bytes wrapped(ByteView inner, ByteView before, ByteView after, std::size_t times) {
    Bytes whole;
    for (std::size_t i = 0; i < times; ++i) whole.insert(whole.end(), before.begin(), before.end());
    whole.insert(whole.end(), inner.begin(), inner.end());
    for (std::size_t i = 0; i < times; ++i) whole.insert(whole.end(), after.begin(), after.end());
    return whole;
}

/// Makes `mutant` the parent with those of its patches that do not overlap.
inline void apply_from_the_end(const Parent& parent, std::span<Patch> patches, Mutant& mutant) {
    std::ranges::sort(patches, std::greater(), &Patch::at);
    mutant.assign(parent.data, parent.layout);
    std::size_t untouched = parent.data.size();
    for (const Patch& patch : patches) {
        if (patch.at + patch.removed > untouched) continue;
        mutant.replace(patch.at, patch.removed, patch.bytes);
        untouched = patch.at;
    }
}

}  // namespace branchfuzz
