#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/edit/mutant.h"
#include "engine/mutate/replacements.h"

namespace branchfuzz {

/// Runs an input for its compares. It may first mend sums in it.
using Observe = std::function<Observed(Bytes)>;

/// The compares of one tracer that check a field of the input against a sum over other bytes.
/// The sum may be of any kind, since the target itself works it out, in a logged run.
class Checksums {
public:
    /// Changes one of `bytes_that_matter` at a time, and looks for a compare that then fails but
    /// can be made to hold again by changing another field. Returns whether it found a new one.
    bool discover(const Observed& good, std::span<const std::size_t> bytes_that_matter,
                  const Observe& observe);
    /// Whether one holds there that is none of the input's own sums.
    [[nodiscard]] bool are_checked_in(const Compares& compares, const Mutant& input) const;
    /// Gives the input the sums that the target expects, as far as it can.
    void repair(Bytes& input, const Observe& observe) const;

private:
    struct Stored {
        bool is_first_operand;
        Encoding encoding;
        /// Where it was when it was discovered, from the start and from the end.
        std::size_t at;
        std::size_t before_end;
    };

    static std::optional<Stored> find_field(const Observed& broken, const Compares::Numbers& check,
                                            bool is_first_operand, std::size_t changed,
                                            const Observe& observe);

    std::map<std::uint32_t, Stored> fields_;
    std::map<std::uint32_t, int> failures_;
};

}  // namespace branchfuzz
