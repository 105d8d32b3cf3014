#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "engine/feedback/profile.h"
#include "engine/fuzz/progress.h"

namespace branchfuzz {

/// The mutants that may be hangs, and wait for the time that it takes to tell. Thread-safe.
///
/// Most slow mutants only claim to be huge, and looking into each at once would take most of a
/// campaign. So they get a small share of the time while it finds coverage and most of it once it
/// has stopped to, and the rarest kinds go first. None is dropped: when too many wait, they go
/// before all else.
class SlowInputs {
public:
    struct Item {
        Bytes data;
        Provenance origin{};
        /// What it covered, if it has had its whole timeout and only the untouched program is left.
        std::optional<Profile> timed_out{};
    };

    /// `run` is what it did before it was stopped.
    void postpone(Item item, const EdgeCounts& run);
    /// The next one, if it is their turn. `spent` must follow.
    std::optional<Item> take(Duration elapsed, std::size_t workers);
    void spent(Duration time);
    void note_find(Duration elapsed);

    /// `run` is that of a saved hang.
    void note_hang(const EdgeCounts& run);
    /// Whether `run` has spent most of its time in the loop of one.
    [[nodiscard]] bool is_in_loop_of_hang(const EdgeCounts& run) const;

    [[nodiscard]] std::size_t size() const;
    /// As a sequence of inputs; empty if none waits.
    [[nodiscard]] Bytes save() const;
    void load(ByteView saved);

private:
    mutable std::mutex mutex_;
    /// By how many of its kind had come before each.
    std::multimap<std::uint64_t, Item> waiting_;
    std::unordered_map<std::uint64_t, std::uint64_t> seen_of_kind_;
    std::size_t bytes_ = 0;
    Duration spent_{};
    Duration last_find_{};
    std::set<Edge> hang_loops_;
};

}  // namespace branchfuzz
