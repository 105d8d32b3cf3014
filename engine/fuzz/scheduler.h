#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/feedback/profile.h"
#include "engine/fuzz/effort.h"
#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"
#include "engine/store/stats.h"
#include "tracer/base/bytes.h"

namespace branchfuzz {

/// The corpus in memory, and the choice of what to mutate next. Thread-safe.
///
/// An input's share of the effort grows with the rarity of its edges and with its speed, and one
/// whose mutants are slow gets few runs. It reads no clock, so that a seeded campaign repeats.
class Scheduler {
public:
    static constexpr std::size_t kBatchSize = 64;

    /// The views stay valid for as long as the scheduler lives.
    struct Assignment {
        std::size_t id = 0;
        std::size_t depth = 0;
        /// A large one is empty here, and has to be read from `file`.
        ByteView parent;
        fs::path file{};
        const Layout* layout = nullptr;
        std::vector<Parent> donors;
        /// Its compares are to be solved, in place of a batch of mutants.
        bool solves = false;
        /// Only the newest of them, since it is near a focus.
        bool is_quick = false;
        /// Of those, only the nearest to the focus.
        bool is_aimed = false;
        /// The part of the usual number of runs that it gets. Below 1 if the input is slow.
        double share = 1;
        /// How many edges a run of the parent takes.
        std::uint64_t branches = 0;
        /// Unlike its id, which comes from a file's name, no other input has it.
        std::size_t position = 0;
    };

    explicit Scheduler(std::uint64_t seed, bool takes_messages = false)
        : random_(seed), takes_messages_(takes_messages) {}

    /// `id` is its number in the queue, and `depth` counts its ancestors. Only a large input needs
    /// `file`. A run of it costs at least `least_effort`.
    void add(std::size_t id, std::size_t depth, Mutant input, const Profile& profile,
             const fs::path& file = {}, Effort least_effort = 0);
    /// `layout_of` gives one for each input that needs no solving.
    void mark_solved(const std::function<std::optional<Layout>(ByteView)>& layout_of);
    [[nodiscard]] std::size_t size() const;
    [[nodiscard]] bool empty() const { return size() == 0; }
    /// For each edge, how many inputs take it.
    [[nodiscard]] std::vector<std::uint32_t> holders() const;

    /// The corpus must not be empty. If `may_solve`, each input is first given once for that: the
    /// first seeds, since their mutants inherit their layouts; then those with an edge of their own
    /// before the rest, and the newest first. A slow one counts as one of the rest if it has such
    /// an edge, and is left out if not. With `wanted`, an input that takes this edge comes first,
    /// and is solved quickly, twice: aimed, and then not, since a function that near code calls may
    /// be what decides.
    Assignment next(bool may_solve = false, std::optional<EdgeIndex> wanted = {});
    void set_layout(const Assignment& assignment, Layout layout);
    /// Says what the mutants of an assignment have cost. Until then each counts as its parent does.
    void settle(const Assignment& assignment, Effort effort);

    /// Fills in the figures of the corpus, and adds the cycles done.
    void report(Stats& stats) const;

private:
    struct Entry {
        std::size_t id = 0;
        std::size_t depth = 0;
        Bytes data;
        const Layout* layout = nullptr;
        bool is_solved = false;
        std::uint8_t quick_solvings = 0;
        std::uint64_t branches = 0;
        /// The effort of one run of this input, and of all its mutants so far.
        double effort = 0;
        double spent = 0;
        /// Its rarest edges when it was added. All of them would take more memory than the input.
        std::vector<EdgeIndex> rare_edges;
        /// For how many edges it is the input of least effort.
        std::size_t wins = 0;
        std::uint64_t picks = 0;
    };

    struct EdgeRecord {
        /// How many inputs take it.
        std::uint32_t holders = 0;
        std::uint32_t winner = 0;
        std::uint32_t newest = 0;
        double least_effort = std::numeric_limits<double>::infinity();
    };

    [[nodiscard]] double priority(const Entry& entry) const;
    [[nodiscard]] double share_of(const Entry& entry) const;
    [[nodiscard]] Assignment assign(std::size_t position) const;
    std::optional<std::size_t> next_unsolved();
    std::size_t best_of_some();
    void await_solving(std::uint32_t position);
    const Layout* keep(Layout layout);
    void count_pick();

    mutable std::mutex mutex_;
    Random random_;
    bool takes_messages_;
    std::deque<Entry> entries_;
    /// The first is empty.
    std::deque<Layout> layouts_{1};
    /// Those of the large inputs, by position.
    std::map<std::size_t, fs::path> files_;
    std::vector<EdgeRecord> edges_;
    /// Positions in `entries_`.
    std::array<std::vector<std::uint32_t>, 3> unsolved_;
    double sum_of_log_efforts_ = 0;
    /// Their geometric mean.
    double typical_effort_ = 0;
    std::size_t current_id_ = 0;
    std::size_t picks_in_cycle_ = 0;
    std::uint64_t cycles_ = 0;
    std::uint64_t cycle_of_last_find_ = 0;
};

}  // namespace branchfuzz
