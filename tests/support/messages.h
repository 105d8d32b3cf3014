/// Inputs for --socket, as text.
#pragma once

#include "engine/edit/message_list.h"
#include "tests/support/process.h"

namespace branchfuzz::testing {

inline std::string list_of(const Words& messages) {
    std::string input;
    for (const std::string& each : messages) {
        for (int shift = 0; shift < 32; shift += 8)
            input += static_cast<char>(each.size() >> shift);
        input += each;
    }
    return input;
}

inline Words messages_in(ByteView input) {
    Words messages;
    for (const Mutant& each : split_messages(input)) messages.emplace_back(as_text(each.data));
    return messages;
}

}  // namespace branchfuzz::testing
