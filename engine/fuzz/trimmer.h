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
    /// `levels` is 1 for halves alone, up to 3.
    Trimmer(Bytes input, unsigned levels) : input_(std::move(input)), levels_(levels) {}

    /// The inputs to try next; none when it is done.
    std::vector<Bytes> propose();
    /// The proposal at `index` has the same coverage as the input.
    void accept(std::size_t index) { accepted_.push_back(cuts_[index]); }
    /// The shortest input known to have the coverage.
    Bytes take() { return std::move(input_); }

private:
    /// A set of the input's eighths.
    using Cut = std::uint8_t;

    [[nodiscard]] Bytes without(Cut cut) const;
    [[nodiscard]] std::vector<Cut> first_cuts() const;

    Bytes input_;
    unsigned levels_;
    bool combining_ = false;
    std::vector<Cut> cuts_;
    std::vector<Cut> accepted_;
};

}  // namespace branchfuzz
