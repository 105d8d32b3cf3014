#pragma once

#include <functional>
#include <map>
#include <optional>

#include "engine/mutate/replacements.h"

namespace branchfuzz {

/// Runs an input for its compares.
using Observe = std::function<Observed(Bytes)>;

/// The compares of one tracer that check a field of the input against a sum over other bytes.
class Checksums {
public:
    /// Changes one of `bytes_that_matter` at a time, and looks for a compare that then fails but
    /// can be made to hold again by changing another field. Returns whether it found one.
    bool discover(const Observed& good, std::span<const std::size_t> bytes_that_matter,
                  const Observe& observe);
    [[nodiscard]] bool are_checked_in(const Compares& compares) const;
    /// Gives the input the sums that the target expects, as far as it can.
    void repair(Bytes& input, const Observe& observe) const;

private:
    struct Field {
        bool is_first_operand;
        Encoding encoding;
        /// Where it was when it was discovered, from the start and from the end.
        std::size_t at;
        std::size_t before_end;
    };

    static std::optional<Field> find_field(const Observed& broken, const Compares::Numbers& check,
                                           bool is_first_operand, std::size_t changed,
                                           const Observe& observe);

    std::map<std::uint32_t, Field> fields_;
    std::map<std::uint32_t, int> failures_;
};

}  // namespace branchfuzz
