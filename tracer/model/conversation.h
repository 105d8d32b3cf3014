#pragma once

#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// One of our messages to a target that has --socket, or what it has sent in one piece.
struct Utterance {
    bool operator==(const Utterance&) const = default;

    bool is_ours = false;
    /// That side has closed its end.
    bool is_close = false;
    /// Only the start of a long one is kept.
    std::uint32_t size = 0;
    Bytes bytes{};
};

/// In order, from the start of the connection.
using Conversation = std::vector<Utterance>;

}  // namespace branchfuzz
