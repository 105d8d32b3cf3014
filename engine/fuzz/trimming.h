#pragma once

#include "engine/edit/reducer.h"

namespace branchfuzz {

/// Takes halves out of a find; with 2 `levels` quarters too, and with 3 eighths. Early in a
/// campaign every twentieth mutant is a find, so it goes on only while it halves the input.
inline void trim_by_blocks(Reducer& reducer, unsigned levels) {
    constexpr std::size_t kShortestTrimmed = 16;
    for (std::size_t size = SIZE_MAX;
         reducer.best().size() >= kShortestTrimmed && reducer.best().size() <= size - (size / 2);) {
        size = reducer.best().size();
        std::vector<Patch> cuts;
        for (std::size_t parts = 2; parts <= std::size_t{1} << levels; parts *= 2) {
            for (std::size_t part = parts; part > 0; --part) {
                const std::size_t start = size * (part - 1) / parts;
                cuts.push_back({start, (size * part / parts) - start, {}});
            }
        }
        reducer.attempt_each(cuts);
    }
}

}  // namespace branchfuzz
