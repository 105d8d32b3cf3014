#include "engine/fuzz/scheduler.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kRareEdgesKept = 16;
constexpr std::size_t kContenders = 24;
constexpr std::size_t kDonors = 4;
constexpr std::size_t kNewestLists = 256;
constexpr std::size_t kFirstSeeds = 32;
constexpr double kWinnerBonus = 4;

}  // namespace

void Scheduler::add(std::size_t id, std::size_t depth, Mutant input, const Profile& profile,
                    const fs::path& file, Effort least_effort) {
    Bytes& data = input.data;
    const std::scoped_lock held(mutex_);
    const auto position = static_cast<std::uint32_t>(entries_.size());
    Entry& entry = entries_.emplace_back();
    entry.id = id;
    entry.depth = depth;
    // A large input is changed a window at a time.
    if (data.size() > kLargestSmallInput) input.layout = {};
    entry.layout = keep(std::move(input.layout));
    entry.branches = profile.cost;
    entry.effort =
        static_cast<double>(std::max(effort_of(profile.cost, data, takes_messages_), least_effort));
    sum_of_log_efforts_ += std::log(entry.effort);
    typical_effort_ = std::exp(sum_of_log_efforts_ / static_cast<double>(entries_.size()));
    if (data.size() > kLargestSmallInput) {
        files_[position] = file;
    } else {
        entry.data = std::move(data);
        entry.data.shrink_to_fit();
    }

    // The rarest so far, by their holders, with the commonest of them on top.
    std::priority_queue<std::pair<std::uint32_t, EdgeIndex>> rare;
    for (const Hit hit : profile.hits) {
        if (hit.edge >= edges_.size()) edges_.resize(hit.edge + 1);
        EdgeRecord& edge = edges_[hit.edge];
        ++edge.holders;
        edge.newest = position;
        if (rare.size() < kRareEdgesKept || edge.holders < rare.top().first) {
            if (rare.size() == kRareEdgesKept) rare.pop();
            rare.emplace(edge.holders, hit.edge);
        }
        if (edge.least_effort <= entry.effort) continue;
        if (edge.holders > 1) --entries_[edge.winner].wins;
        edge.winner = position;
        edge.least_effort = entry.effort;
        ++entry.wins;
    }
    for (; !rare.empty(); rare.pop()) entry.rare_edges.push_back(rare.top().second);
    await_solving(position);
    cycle_of_last_find_ = cycles_;
}

void Scheduler::await_solving(std::uint32_t position) {
    const Entry& entry = entries_[position];
    const bool has_own_edge =
        !entry.rare_edges.empty() && edges_[entry.rare_edges.back()].holders == 1;
    // What is dear in a list of messages is often its prefix, which a second snapshot saves.
    const bool is_slow = !takes_messages_ && share_of(entry) < 0.5;
    const std::size_t rank = entry.depth == 0 && position < kFirstSeeds ? 0 : 1;
    if (has_own_edge || !is_slow)
        unsolved_[has_own_edge && !is_slow ? rank : 2].push_back(position);
}

const Layout* Scheduler::keep(Layout layout) {
    return layout == layouts_.front() ? &layouts_.front()
                                      : &layouts_.emplace_back(std::move(layout));
}

void Scheduler::mark_solved(const std::function<std::optional<Layout>(ByteView)>& layout_of) {
    const std::scoped_lock held(mutex_);
    for (Entry& entry : entries_) {
        std::optional<Layout> layout = layout_of(entry.data);
        entry.is_solved = layout.has_value();
        if (layout) entry.layout = keep(std::move(*layout));
    }
}

void Scheduler::set_layout(const Assignment& assignment, Layout layout) {
    const std::scoped_lock held(mutex_);
    if (layout != *assignment.layout)
        entries_[assignment.position].layout = keep(std::move(layout));
}

std::size_t Scheduler::size() const {
    const std::scoped_lock held(mutex_);
    return entries_.size();
}

std::vector<std::uint32_t> Scheduler::holders() const {
    const std::scoped_lock held(mutex_);
    std::vector<std::uint32_t> counts;
    counts.reserve(edges_.size());
    for (const EdgeRecord& edge : edges_) counts.push_back(edge.holders);
    return counts;
}

std::optional<std::size_t> Scheduler::next_unsolved() {
    for (std::vector<std::uint32_t>& unsolved : unsolved_) {
        while (!unsolved.empty()) {
            // Long lists of messages are mostly noise, and each of their runs is dear.
            if (const auto newest =
                    std::span(unsolved).last(std::min(unsolved.size(), kNewestLists));
                takes_messages_) {
                std::swap(newest.back(),
                          *std::ranges::min_element(newest, {}, [&](std::uint32_t each) {
                              return entries_[each].data.size();
                          }));
            }
            const std::size_t position = unsolved.back();
            unsolved.pop_back();
            if (!entries_[position].is_solved) return position;
        }
    }
    return std::nullopt;
}

// The best of a few random inputs: the cost does not grow with the corpus, and since each pick
// lowers a priority, picks end up in proportion to merit.
std::size_t Scheduler::best_of_some() {
    std::size_t best = entries_.size() - 1;
    double best_priority = priority(entries_[best]);
    for (std::size_t i = 0; i < kContenders; ++i) {
        const std::size_t contender = random_.below(entries_.size());
        if (const double value = priority(entries_[contender]); value > best_priority) {
            best = contender;
            best_priority = value;
        }
    }
    return best;
}

Scheduler::Assignment Scheduler::next(bool may_solve, std::optional<EdgeIndex> wanted) {
    const std::scoped_lock held(mutex_);
    std::optional<std::size_t> holder;
    if (wanted) holder = random_.one_in(2) ? edges_[*wanted].winner : edges_[*wanted].newest;
    if (may_solve && holder && entries_[*holder].quick_solvings < 2) {
        Assignment assignment = assign(*holder);
        assignment.solves = assignment.is_quick = true;
        assignment.is_aimed = entries_[*holder].quick_solvings++ == 0;
        return assignment;
    }
    if (const std::optional<std::size_t> unsolved =
            may_solve && !holder ? next_unsolved() : std::nullopt) {
        Assignment assignment = assign(*unsolved);
        assignment.solves = entries_[*unsolved].is_solved = true;
        return assignment;
    }
    const std::size_t best = holder ? *holder : best_of_some();
    Assignment assignment = assign(best);
    Entry& entry = entries_[best];
    ++entry.picks;
    entry.spent += entry.effort * assignment.share * kBatchSize;
    current_id_ = entry.id;
    count_pick();

    for (std::size_t i = 0; i < kDonors; ++i) {
        const std::size_t donor = random_.below(entries_.size());
        assignment.donors.push_back({entries_[donor].data, *entries_[donor].layout, donor});
    }
    return assignment;
}

void Scheduler::settle(const Assignment& assignment, Effort effort) {
    const std::scoped_lock held(mutex_);
    Entry& entry = entries_[assignment.position];
    entry.spent += static_cast<double>(effort) - (entry.effort * assignment.share * kBatchSize);
}

Scheduler::Assignment Scheduler::assign(std::size_t position) const {
    const Entry& entry = entries_[position];
    return {
        .id = entry.id,
        .depth = entry.depth,
        .parent = entry.data,
        .file = entry.data.empty() && files_.contains(position) ? files_.at(position) : fs::path(),
        .layout = entry.layout,
        .share = share_of(entry),
        .branches = entry.branches,
        .position = position};
}

double Scheduler::priority(const Entry& entry) const {
    double rarity = 1.0 / static_cast<double>(entries_.size());
    for (const EdgeIndex edge : entry.rare_edges) rarity += 1.0 / edges_[edge].holders;
    const double merit = rarity * (entry.wins > 0 ? kWinnerBonus : 1);
    // An input that is twice as quick gets twice the effort, up to a limit.
    constexpr double kMostFavour = 8;
    const double favour = std::clamp(typical_effort_ / entry.effort, 1 / kMostFavour, kMostFavour);
    return merit * favour / ((entry.effort * kBatchSize) + entry.spent);
}

/// No turn is to cost much more than a few turns of a typical input.
double Scheduler::share_of(const Entry& entry) const {
    constexpr double kTolerance = 2;
    return std::clamp(kTolerance * typical_effort_ / entry.effort, 1.0 / 32, 1.0);
}

/// A cycle is as many picks as there are inputs.
void Scheduler::count_pick() {
    if (++picks_in_cycle_ < entries_.size()) return;
    picks_in_cycle_ = 0;
    ++cycles_;
}

void Scheduler::report(Stats& stats) const {
    const std::scoped_lock held(mutex_);
    stats.totals.cycles_done += cycles_;
    stats.cycles_wo_finds = cycles_ - cycle_of_last_find_;
    stats.cur_item = current_id_;
    for (const Entry& entry : entries_) {
        stats.max_depth = std::max(stats.max_depth, entry.depth + 1);
        if (entry.depth > 0) ++stats.corpus_found;
        if (entry.wins > 0) ++stats.corpus_favored;
        if (entry.picks == 0) ++stats.pending_total;
        if (entry.picks == 0 && entry.wins > 0) ++stats.pending_favs;
    }
}

}  // namespace branchfuzz
