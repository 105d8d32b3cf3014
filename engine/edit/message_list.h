/// An input that is a list of messages (tracer/abi/messages.h), taken apart and put together.
#pragma once

#include "engine/edit/reducer.h"

namespace branchfuzz {

/// Each with the fields that lie inside it. Bytes that are no list are one message.
std::vector<Mutant> split_messages(ByteView input, const Layout& layout = {});
Mutant join_messages(std::span<const Mutant> messages);
/// A client's raw bytes become a list of one message, and a list stays as it is.
Bytes as_message_list(ByteView input);

/// The place of one message in an input, for working on that message alone.
class MessageSlot {
public:
    /// What is put in it is cut so that the input has at most `largest` bytes.
    MessageSlot(std::span<const Mutant> messages, std::size_t index, std::size_t largest);

    /// The input with `message` here.
    [[nodiscard]] Mutant around(const Mutant& message) const;
    /// The same without the messages that follow.
    [[nodiscard]] Bytes up_to(ByteView message) const;
    /// The reverse of `around`.
    [[nodiscard]] Bytes inside(ByteView input) const;

private:
    Mutant before_;
    Mutant after_;
    std::size_t room_;
};

/// Takes out single messages and runs of them. Returns whether any has gone.
bool drop_messages(Reducer& input);
/// Gives `reduce` a reducer for one message of the input.
void reduce_message(Reducer& input, std::size_t index, const std::function<void(Reducer&)>& reduce);
/// The same for the longest, which is the one worth trimming.
void reduce_longest_message(Reducer& input, const std::function<void(Reducer&)>& reduce);

}  // namespace branchfuzz
