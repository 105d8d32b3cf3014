#pragma once

#include "tracer/runtime/kernel/memory/arena.h"
#include "tracer/runtime/kernel/snapshot/page_map.h"
#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

/// Puts back the guest's private writable memory, at a cost that follows the pages written.
///
/// A reused process is a fork of the server, so Linux already tracks its writes, and the server
/// still has each page as it was. A page is fetched from there when it is first found written, and
/// is then copied back after every run, which is much cheaper than a fault.
///
/// To ask Linux about all of a large memory would cost too much. So that is cut into chunks, which
/// are *cold*, or read-only, until a write faults. Only the warm ones are looked at, and one that
/// runs no longer change is made cold again.
class Pages {
public:
    /// In the server, in order of address. False if there is too much memory.
    bool add(Range range, bool may_be_cold);
    /// In the server, last. False if its memory cannot be read by its forks.
    bool start_watching(int lowest_descriptor);

    /// In a fork that is to be restored. `writable` is any address of the guest's that is.
    void start_tracking(int lowest_descriptor, Address writable) {
        map_.open(lowest_descriptor, writable);
    }
    /// Leaves the memory and the descriptors as if there were no snapshot.
    void abandon();
    [[nodiscard]] const PageMap& map() const { return map_; }

    [[nodiscard]] bool has_cold() const { return warm_.size() != chunks_.size(); }
    /// Gives the chunks in `range` their own protection back. Returns whether any was cold.
    bool warm(Range range);
    bool warm_all() { return warm({0, ~Address{0}}); }
    /// What is mapped at `range` is about to be moved away until the run ends, or has come back.
    void note_leaving(Range range);
    void note_return(Range range);

    /// `was_shared` says that another process may have written here. False if this one had better
    /// end: it copies so many pages which few runs write that a new fork is cheaper.
    bool restore(Arena& arena, bool was_shared);
    /// Whether the last run that was restored had any page fault.
    [[nodiscard]] bool had_faults() const { return had_faults_; }
    [[nodiscard]] std::size_t last_count() const { return last_count_; }

private:
    struct Chunk {
        [[nodiscard]] Range range() const { return {start, start + (pages * abi::kPageSize)}; }

        Address start;
        std::uint8_t pages;
        bool may_be_cold;
        enum class State : std::uint8_t { warm, cold, away } state = State::warm;
        /// The pages that have ever been written, and their copies.
        std::uint64_t written = 0;
        std::uint8_t* copy = nullptr;
    };

    std::span<Chunk> overlapping(Range range);
    void protect(std::span<Chunk> chunks, Chunk::State state);
    bool fetch_written(Arena& arena, Chunk& chunk);
    static std::size_t count_changed(const Chunk& chunk);
    std::size_t cool_unchanged();
    bool is_worth_keeping();

    serve::File server_memory_;
    PageMap map_;
    bool uses_cold_ = false;
    bool had_faults_ = false;
    long faults_ = 0;
    std::uint64_t restores_ = 0;
    std::size_t warm_at_last_look_ = 0;
    /// How many pages the last run had copied; how many a run usually writes, at most as many as
    /// the first runs did; and how many more than that have been copied since.
    std::size_t last_count_ = 0;
    std::size_t usual_count_ = 0;
    std::size_t first_count_ = 0;
    std::uint64_t waste_ = 0;

    static constexpr std::size_t kMostChunks = 1U << 20;
    Table<Chunk*, kMostChunks> warm_;
    Table<Chunk, kMostChunks> chunks_;
};

}  // namespace branchfuzz::runtime
