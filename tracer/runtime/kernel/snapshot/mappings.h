#pragma once

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/memory/range_list.h"
#include "tracer/runtime/kernel/snapshot/pages.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

int protection_of(const serve::Mapping& mapping);

/// The guest's mappings at the snapshot, and what a run has done to them.
///
/// Every call is really made, so memory that a run gives back is gone. Before one that would lose
/// an old mapping or its content, that part is *parked*: moved, page tables and all, to addresses
/// that the guest cannot have. It is moved back when the run ends.
class Mappings {
public:
    explicit Mappings(Pages& pages) : pages_(pages) {}

    /// In the server, in order of address: the guest's `part` of a mapping. False if there are too
    /// many.
    bool add(const serve::Mapping& mapping, Range part);

    /// Before a call of Undo::mappings. False if it cannot be undone.
    bool prepare_for(const Call& call);
    void note_result(const Call& call, long result);
    /// Whether memory is held that the guest has given back.
    [[nodiscard]] bool has_parked() const { return !parked_.empty(); }

    /// Before the pages are restored. False if it fails.
    bool restore(Kernel& kernel);
    /// Takes back what the stack has grown by.
    void shrink_stack() const;
    /// Frees what is parked.
    void abandon();

private:
    struct Old {
        Range range;
        int protection;
        bool is_anonymous;
        bool is_shared;
        /// The stack, or one of Linux's own.
        bool is_immovable;
    };
    struct Parked {
        Range home;
        Address place;
    };
    /// What the guest is to find where a part has been parked.
    enum class Left : std::uint8_t { nothing, blank, copy };

    bool add_vast(Range range);
    [[nodiscard]] std::span<const Old> overlapping(Range range) const;
    template <typename Visit>
    bool for_each_original(Range range, Visit visit);
    bool park(const Old& old, Range part, Left left);
    bool park_all(Range range, Left left);
    bool fill_from(const Old& old, const Parked& parked);
    bool unpark_from(std::size_t first);
    [[nodiscard]] bool is_blank(Range range) const;
    bool prepare_to_protect(Range range, std::uint64_t protection);
    bool prepare_to_remap(const Call& call);
    bool prepare_to_advise(Range range, int advice);

    Pages& pages_;
    Address stack_start_ = 0;
    Address next_place_ = Arena::kParking.start;
    /// How many were parked before the current call, and where the heap ended.
    std::size_t parked_before_ = 0;
    Address heap_end_ = 0;

    /// What the run has mapped; what it has made writable of what held nothing; what it has given
    /// another protection; and the homes of what is parked.
    RangeList added_;
    RangeList filled_;
    RangeList reprotected_;
    RangeList vacated_;
    /// The parts of vast reservations, such as a sanitizer's, that held nothing at the snapshot.
    /// They are not tracked, but emptied after each run.
    Table<Range, 256> blank_;
    Table<Parked, 1U << 14> parked_;
    Table<Old, 1U << 16> old_;
};

}  // namespace branchfuzz::runtime
