#pragma once

#include <optional>

#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// Resizes, repeats, drops and exchanges the records that an input's lengths show.
class RecordMutator final : public Mutator {
public:
    RecordMutator(std::size_t largest, std::uint64_t seed) : largest_(largest), random_(seed) {}

    [[nodiscard]] std::string name() const override { return "records"; }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;

private:
    void change(Mutant& mutant, const Parent& source);
    std::optional<Field> choose_size(const Layout& layout);

    std::size_t largest_;
    Random random_;
};

}  // namespace branchfuzz
