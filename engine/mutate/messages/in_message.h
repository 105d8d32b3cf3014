#pragma once

#include "engine/edit/message_list.h"
#include "engine/mutate/messages/message_choice.h"
#include "engine/mutate/mutator.h"

namespace branchfuzz {

/// Has another mutator work on one message of a list, which that takes for a whole input.
class InMessage final : public Mutator {
public:
    InMessage(std::unique_ptr<Mutator> inner, MessageChoice& choice, std::size_t largest,
              std::uint64_t seed)
        : inner_(std::move(inner)), choice_(choice), largest_(largest), random_(seed) {}

    [[nodiscard]] std::string name() const override { return inner_->name(); }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    [[nodiscard]] bool is_exclusive() const override { return inner_->is_exclusive(); }
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;
    [[nodiscard]] bool has_more() const override { return inner_->has_more(); }
    void go_on(std::vector<Mutant>& mutants) override;
    bool trim(Reducer& reducer) override;
    [[nodiscard]] bool finishes() const override { return inner_->finishes(); }
    void finish(std::vector<Mutant>& mutants) override;

private:
    [[nodiscard]] std::vector<std::size_t> suited(std::span<const Mutant> messages) const;

    std::unique_ptr<Mutator> inner_;
    MessageChoice& choice_;
    std::size_t largest_;
    Random random_;
    /// That of the last mutants.
    std::optional<MessageSlot> slot_;
};

}  // namespace branchfuzz
