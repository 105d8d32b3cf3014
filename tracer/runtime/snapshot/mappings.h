#pragma once

#include <optional>
#include <span>

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// The process's mappings as they were at the snapshot, and what a run has done to them.
///
/// Whatever a run maps lies in a gap between the old ones, and is unmapped afterwards. An old one
/// is never really unmapped, but only made inaccessible until the run ends.
class Mappings {
public:
    struct Old {
        Range range;
        int protection = 0;
        /// Private memory that the guest can write to.
        bool holds_state = false;
        bool is_anonymous = false;
        bool is_stack = false;
        /// Code, and the runtime's own.
        bool is_fixed = false;
        /// What runs have mapped between this one and the next.
        Range used_after{};
    };

    /// In the server. False if there are too many.
    bool capture(Runtime& runtime);
    [[nodiscard]] std::span<const Old> old() const { return old_; }

    /// Carries out a call of Effect::changes_memory. Nothing, with nothing done, if it could not be
    /// undone.
    std::optional<long> perform(Runtime& runtime, const Syscall& call);
    void restore(Runtime& runtime);

private:
    /// The old mappings that overlap `range`.
    [[nodiscard]] std::span<Old> overlapping(Range range) const;
    std::optional<long> protect_old(Range range, int protection);
    bool give_back(Range range);
    long move_break(Runtime& runtime, Address wanted);
    void note_new(Range range);

    std::span<Old> old_;
    Range heap_;
    /// Lists, each with room for all of `old_`.
    std::span<Old*> with_new_;
    std::span<Old*> protected_;
    std::size_t with_new_count_ = 0;
    std::size_t protected_count_ = 0;
};

}  // namespace branchfuzz::runtime
