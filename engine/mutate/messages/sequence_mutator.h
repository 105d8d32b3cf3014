#pragma once

#include "engine/mutate/messages/message_choice.h"
#include "engine/mutate/messages/message_pool.h"
#include "engine/mutate/mutator.h"
#include "engine/mutate/tokens.h"
#include "tracer/model/conversation.h"

namespace branchfuzz {

/// Inserts, drops, repeats, swaps, splits and splices whole messages, and sends back words that the
/// server has said. Those words also become tokens.
class SequenceMutator final : public Mutator {
public:
    /// Runs an input for its conversation.
    using Hear = std::function<Conversation(ByteView)>;

    SequenceMutator(Hear hear, Tokens& tokens, const MessagePool& pool, MessageChoice& choice,
                    std::size_t largest, std::uint64_t seed)
        : hear_(std::move(hear)),
          tokens_(tokens),
          pool_(pool),
          choice_(choice),
          largest_(largest),
          random_(seed) {}

    [[nodiscard]] std::string name() const override { return "messages"; }
    [[nodiscard]] bool suits(const Parent& /*parent*/) const override { return true; }
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;

private:
    /// The messages that may change, which are the last of the parent's.
    using Tail = std::vector<Mutant>;

    void change(Tail& tail);
    void split(Tail& tail, std::size_t index);
    void echo(Tail& tail);

    Hear hear_;
    Tokens& tokens_;
    const MessagePool& pool_;
    MessageChoice& choice_;
    std::size_t largest_;
    Random random_;
    /// Some of the pool's messages, the parent's, and each donor's. None is empty.
    std::vector<std::vector<Mutant>> sources_;
    /// Those in the responses to the parent.
    std::vector<Bytes> words_;
};

}  // namespace branchfuzz
