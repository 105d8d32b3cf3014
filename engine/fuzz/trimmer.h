#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// Shortens one input by taking out halves, quarters and eighths of it.
///
/// It proposes many shorter inputs at once, so that they run as one batch. Early in a campaign
/// every twentieth mutant is a find, so it gives up soon unless it is getting somewhere.
class Trimmer {
public:
    /// `levels` is 0 for nothing and 1 for halves alone, up to 3. `input` is always the shortest
    /// that is known to have the coverage.
    Trimmer(Bytes& input, unsigned levels) : input_(input), levels_(levels) {}

    /// How many inputs are to be tried next; none when it is done.
    std::size_t propose();
    [[nodiscard]] Bytes proposal(std::size_t index) const { return without(cuts_[index]); }
    /// The proposal at `index` has the same coverage as the input.
    void accept(std::size_t index) { accepted_.push_back(cuts_[index]); }

private:
    /// A set of the input's eighths.
    using Cut = std::uint8_t;

    [[nodiscard]] Bytes without(Cut cut) const;
    [[nodiscard]] std::vector<Cut> first_cuts() const;

    Bytes& input_;
    unsigned levels_;
    bool combining_ = false;
    std::vector<Cut> cuts_;
    std::vector<Cut> accepted_;
};

}  // namespace branchfuzz
