#pragma once

#include "engine/coverage/blockers/decision.h"

namespace branchfuzz {

/// What the name of a decision's callee, or else the code before the call, says about it.
struct Callee {
    enum class Kind : std::uint8_t {
        other,
        /// It is given two arguments, which may be strings.
        may_compare,
        /// Such as `strcmp`, `memcmp` or `strstr`.
        compares,
        /// Such as `strchr` or `sscanf`, whose result depends on the text that it looks at.
        scans,
    };

    explicit Callee(const Decision& decision);

    Kind kind = Kind::other;
    /// Its third argument is a length. If not, that register holds whatever was left in it.
    bool takes_length = false;
};

}  // namespace branchfuzz
