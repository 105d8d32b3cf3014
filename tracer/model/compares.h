#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tracer/base/bytes.h"
#include "tracer/model/location.h"

namespace branchfuzz {

/// What a run compared: a few dozen executions of each compare in covered code.
struct Compares {
    struct Numbers {
        /// Stands for the instruction, for as long as the tracer lives.
        std::uint32_t site;
        /// Which execution of it this was.
        std::uint32_t turn;
        std::uint8_t width;
        bool second_is_constant;
        std::uint64_t first;
        std::uint64_t second;
    };

    /// A call whose first two arguments point to memory, as those of strcmp and memcmp do.
    struct Strings {
        std::uint32_t site;
        std::uint32_t turn;
        /// The third argument, if that can be a length; else 0.
        std::uint8_t length;
        Bytes first;
        Bytes second;
    };

    /// Each in order of site, and then of turn.
    std::vector<Numbers> numbers{};
    std::vector<Strings> strings{};
    /// By site, an edge whose `from` is the instruction. Valid only during `on_compares`.
    std::span<const Edge> sites{};
};

}  // namespace branchfuzz
