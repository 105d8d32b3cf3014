#pragma once

#include <string>

#include "engine/edit/reducer.h"

namespace branchfuzz {

/// An input of the corpus.
struct Parent {
    ByteView data;
    const Layout& layout;
    /// No other input has it.
    std::size_t id = 0;
};

/// One way to make mutants. Each worker has its own, and their seed decides every mutant.
class Mutator {
public:
    virtual ~Mutator() = default;

    [[nodiscard]] virtual std::string name() const = 0;
    [[nodiscard]] virtual bool suits(const Parent& parent) const = 0;
    /// Whether, where it suits, those that are not are left out.
    [[nodiscard]] virtual bool is_exclusive() const { return false; }
    /// Replaces `mutants`, which may become fewer or more. Each gets from one byte to the
    /// campaign's most. `donors` are other inputs to take pieces from, and may be empty.
    virtual void mutate(const Parent& parent, std::span<const Parent> donors,
                        std::vector<Mutant>& mutants) = 0;

    /// Whether it has more mutants of that parent, which depend on how the last ones have done.
    /// Until it has none, it is asked for nothing but those and `finish`.
    [[nodiscard]] virtual bool has_more() const { return false; }
    /// Replaces the last mutants, of which those are left that have become finds.
    virtual void go_on(std::vector<Mutant>& mutants) { mutants.clear(); }

    /// Shortens a find. Returns false if it has no way of its own for that.
    virtual bool trim(Reducer& /*reducer*/) { return false; }
    /// Whether `finish` does anything.
    [[nodiscard]] virtual bool finishes() const { return false; }
    /// Has the last word on any mutator's mutants before they run, and may drop some.
    virtual void finish(std::vector<Mutant>& /*mutants*/) {}
};

/// Makes a changed copy of `parent` fit to run.
inline void complete(Mutant& mutant, const Parent& parent, std::size_t largest) {
    if (mutant.data.empty()) mutant.assign(parent.data, parent.layout);
    mutant.truncate(largest);
    mutant.mend_sums();
}

}  // namespace branchfuzz
