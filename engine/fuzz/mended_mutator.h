#pragma once

#include "engine/mutate/byte_mutator.h"
#include "engine/mutate/input_size.h"
#include "engine/mutate/record_mutator.h"

namespace branchfuzz {

/// For inputs with sums of unknown kinds. Each of its mutants takes logged runs to mend, so it is a
/// mutator of its own, whose share follows what that brings.
class MendedMutator final : public Mutator {
public:
    using Mend = std::function<void(const Parent&, std::span<Mutant>)>;

    MendedMutator(Mend mend, Tokens& tokens, std::size_t largest, std::uint64_t seed)
        : mend_(std::move(mend)), bytes_(tokens, largest, seed), records_(largest, seed) {}

    [[nodiscard]] std::string name() const override { return "mended"; }
    [[nodiscard]] bool suits(const Parent& parent) const override {
        return parent.layout.has_other_sums && parent.data.size() <= kLargestSmallInput;
    }
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override {
        mutants.resize(1 + (mutants.size() / 4));
        const bool changes_records = ++batches_ % 4 == 0 && records_.suits(parent);
        changes_records ? records_.mutate(parent, donors, mutants)
                        : bytes_.mutate(parent, donors, mutants);
        mend_(parent, mutants);
    }

private:
    Mend mend_;
    ByteMutator bytes_;
    RecordMutator records_;
    std::uint64_t batches_ = 0;
};

}  // namespace branchfuzz
