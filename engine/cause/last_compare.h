#pragma once

#include "engine/cause/history_code.h"

namespace branchfuzz {

/// What only a pass from the start of a history can tell.
struct ForwardFacts {
    /// The addresses of a thread's active calls, the innermost first.
    using Calls = std::vector<std::uint64_t>;

    /// An instruction that has set the flags from the bytes, and the conditional branch on those.
    struct Compare {
        Moment moment;
        std::uint64_t branch = 0;
        bool is_taken = false;
    };

    /// The last in the program's own code.
    std::optional<Compare> compare;
    /// At the moment that was asked for.
    Calls calls;
};

/// Follows `input_bytes` forwards. The compare is left out if they reach much of the program's
/// memory, or take part in most of a long run.
ForwardFacts find_forward_facts(History& history, HistoryCode& code,
                                std::span<const std::uint32_t> input_bytes,
                                std::optional<Moment> moment);

}  // namespace branchfuzz
