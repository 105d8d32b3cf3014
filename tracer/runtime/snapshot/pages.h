#pragma once

#include <cstdint>
#include <span>

#include "tracer/runtime/snapshot/mappings.h"

namespace branchfuzz::runtime {

/// The content of the guest's writable memory at the snapshot, and the pages that need it back.
///
/// A reused process is a fork of the server, so the kernel already tracks its writes: a page that
/// it has written is its own, and /proc/self/pagemap says which those are. That needs no
/// userfaultfd and no privilege. A page that was ever written is copied after every run, which is
/// much cheaper than a fault; and the map is read only after a run that had faults.
///
/// Where the map cannot be read, or does not show a write, every page is copied.
class Pages {
public:
    /// In the server, before the mappings are captured.
    static void grow_stack(Address sp);
    /// In the server. False if there is too much memory.
    bool capture(Runtime& runtime, const Mappings& mappings);
    /// In a reused process, whose guest has the stack pointer `sp`. False if there is too much
    /// memory to do without the page map.
    bool start_tracking(Address sp);
    void stop_tracking() { page_map_ = {}; }

    /// False if this process had better end: its stack has grown, or it copies so many pages which
    /// few runs write that a new fork is cheaper.
    bool restore();

private:
    /// Neighbouring pages, from number `first` of all that are kept.
    struct Span {
        Address start;
        std::size_t pages;
        std::size_t first;
    };

    template <typename Visit>
    bool read_page_map(const Span& span, Visit visit);
    void copy_from_guest(const Span& span, bool skips_absent);
    bool find_written();
    void list_written();
    /// Of the written pages, those that differ from their copies.
    [[nodiscard]] std::size_t count_changed() const;

    std::span<Span> spans_;
    std::uint8_t* copy_ = nullptr;
    std::span<bool> written_;
    std::span<Span> written_spans_;
    std::size_t written_span_count_ = 0;
    std::size_t written_count_ = 0;
    Address stack_start_ = 0;

    bool uses_page_map_ = true;
    serve::File page_map_;
    long faults_ = 0;
    std::uint64_t restores_ = 0;
    /// How many pages a run usually writes, at most as many as the first runs did; and how many
    /// more than that have been copied since.
    std::size_t usual_count_ = 0;
    std::size_t first_count_ = 0;
    std::uint64_t waste_ = 0;
};

}  // namespace branchfuzz::runtime
