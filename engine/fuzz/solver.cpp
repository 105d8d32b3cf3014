#include "engine/fuzz/solver.h"

#include <set>
#include <unordered_set>

#include "engine/mutate/input_size.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostColouringRuns = 64;
constexpr std::size_t kMostTried = 768;
constexpr std::size_t kMostRepaired = 192;
/// A goal that so many inputs have been tried on is reached, or out of reach.
constexpr unsigned kMostTriesOfGoal = 24;

struct CompareSink final : TraceSink {
    [[nodiscard]] Wants wants() const override { return Wants::compares(); }
    void on_compares(Compares&& given) override { compares = std::move(given); }
    bool on_run_end(std::size_t /*index*/, const Outcome& ended,
                    const EdgeCounts& /*counts*/) override {
        outcome = ended;
        return true;
    }

    Compares compares;
    Outcome outcome;
};

const Compares::Numbers* last_turn(const Compares& compares, std::uint32_t site) {
    const auto after =
        std::ranges::upper_bound(compares.numbers, site, {}, &Compares::Numbers::site);
    return after != compares.numbers.begin() && (after - 1)->site == site ? &*(after - 1) : nullptr;
}

}  // namespace

void Solver::warm_up(ByteView input, Duration timeout) {
    CompareSink sink;
    tracer_->run({&input, 1}, timeout, sink);
}

std::uint64_t Solver::solve(ByteView input, const Limits& limits, const Trials& trials) {
    trials_ = &trials;
    share_ = limits.share;
    observations_ = 0;
    rest_ = input.subspan(input.size() > kLargestSmallInput ? kWindowSize : input.size());
    input = input.first(input.size() - rest_.size());
    // A large input is slow to run, and any other is held in all its variants.
    most_at_once_ = rest_.empty() ? 4 * most_variants(input.size()) : kMostColouringRuns;
    const Observed plain = observe_first(input, limits);
    repairs_ = checksums_.are_checked_in(plain.compares);
    Colouring colouring = colour(plain.input);
    if (!repairs_ && checksums_.discover(plain, colouring.bytes_that_matter, observe_)) {
        repairs_ = true;
        colouring = colour(plain.input);
    }
    const Observed coloured = colouring.input == plain.input ? plain : observe(colouring.input);

    std::vector<Replacement> replacements = find_replacements(plain, coloured);
    follow_loops(plain, replacements);
    try_replacements(plain.input, std::move(replacements));
    try_digits(plain.input, coloured.input);
    if (repairs_) {
        // The campaign's other mutants of it will all fail the check.
        std::vector<Bytes> mutants(allowed(kMostRepaired));
        mutator_.mutate(input, {}, mutants);
        try_inputs(mutants);
    }
    return observations_;
}

/// What it takes sets the time for its variants.
Observed Solver::observe_first(ByteView input, const Limits& limits) {
    constexpr int kSlowdown = 8;
    constexpr int kTimeoutsForAll = 16;
    time_left_ = timeout_ = limits.timeout * kSlowdown;
    Observed observed = observe({input.begin(), input.end()});
    timeout_ = std::min(timeout_, std::max(limits.cut_off * kSlowdown, last_duration_ * 2));
    const auto for_all =
        std::chrono::duration_cast<Duration>(timeout_ * kTimeoutsForAll * limits.share);
    time_left_ = std::min(for_all, limits.total) + timeout_;
    return observed;
}

Observed Solver::observe(Bytes input) {
    if (time_left_ <= Duration::zero() || trials_->is_over()) return {std::move(input), {}};
    CompareSink sink;
    const Bytes whole = rest_.empty() ? Bytes{} : with_rest(input);
    const ByteView view = rest_.empty() ? input : whole;
    tracer_->run({&view, 1}, timeout_, sink);
    ++observations_;
    last_duration_ = sink.outcome.duration;
    time_left_ -= sink.outcome.real_time();
    return {std::move(input), std::move(sink.compares)};
}

/// Changes stretches at random, and halves each that changes the path.
Solver::Colouring Solver::colour(const Bytes& input) {
    using Stretch = std::pair<std::size_t, std::size_t>;
    Bytes noise = input;
    for (std::uint8_t& byte : noise) byte ^= 1 + random_.below(255);
    const auto with_noise = [&](Bytes bytes, Stretch stretch) {
        std::copy(&noise[stretch.first], noise.data() + stretch.second, &bytes[stretch.first]);
        return bytes;
    };

    Colouring colouring{input};
    std::vector<Stretch> open{{0, input.size()}};
    for (std::size_t runs = 0;
         !open.empty() && (runs += open.size()) <= allowed(kMostColouringRuns);) {
        std::vector<Bytes> variants;
        variants.reserve(open.size());
        for (const Stretch& stretch : open)
            variants.push_back(with_noise(colouring.input, stretch));
        const std::vector<bool> kept = keep_path(variants);

        std::vector<Bytes> all{colouring.input};
        std::vector<Stretch> halves;
        for (std::size_t i = 0; i < open.size(); ++i) {
            const auto [start, end] = open[i];
            const std::size_t middle = (start + end) / 2;
            if (kept[i]) {
                all[0] = with_noise(all[0], open[i]);
                colouring.input = variants[i];
            } else if (middle == start) {
                colouring.bytes_that_matter.push_back(start);
            } else {
                halves.insert(halves.end(), {{start, middle}, {middle, end}});
            }
        }
        if (std::ranges::count(kept, true) > 1 && keep_path(all)[0]) colouring.input = all[0];
        open = std::move(halves);
    }
    for (const auto& [start, end] : open) colouring.bytes_that_matter.push_back((start + end) / 2);
    std::ranges::sort(colouring.bytes_that_matter);
    return colouring;
}

std::vector<bool> Solver::keep_path(std::vector<Bytes>& variants) {
    return put_to_trial(variants, trials_->compare_paths);
}

void Solver::try_replacements(const Bytes& input, std::vector<Replacement> replacements) {
    std::erase_if(replacements, [&](const Replacement& each) {
        if (each.is_keyword) mutator_.add_token(Mutator::Source::compare, each.patch.bytes);
        return tries_[each.goal] >= (each.is_sure ? kMostTriesOfGoal : kMostTriesOfGoal / 4);
    });
    std::ranges::stable_sort(replacements, {}, [&](const Replacement& each) {
        return std::tuple(!each.is_sure, tries_[each.goal], !each.is_exact);
    });

    std::unordered_set<std::uint64_t> seen{hash_bytes(input)};
    std::set<std::uint64_t> goals;
    std::vector<Bytes> inputs;
    std::vector<const Patch*> patches;
    const std::size_t most = allowed(repairs_ ? kMostRepaired : kMostTried);
    for (const Replacement& each : replacements) {
        if (inputs.size() >= most) break;
        goals.insert(each.goal);
        Bytes patched = each.patch.applied_to(input);
        if (patched.empty() || patched.size() > largest_ ||
            !seen.insert(hash_bytes(patched)).second)
            continue;
        inputs.push_back(std::move(patched));
        patches.push_back(&each.patch);
    }
    for (const std::uint64_t goal : goals) ++tries_[goal];

    constexpr std::size_t kLongestLearnedToken = 32;
    const std::vector<bool> is_new = try_inputs(inputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Bytes& token = patches[i]->bytes;
        if (is_new[i] && token.size() > 1 && token.size() <= kLongestLearnedToken)
            mutator_.add_token(Mutator::Source::compare, token);
    }
}

/// A loop that compares a byte at a time gives no new coverage for most of its steps.
void Solver::follow_loops(const Observed& plain, const std::vector<Replacement>& replacements) {
    constexpr unsigned kMostFollowed = 4;
    constexpr std::size_t kMostSteps = 64;
    std::vector<Bytes> ends;
    for (const Replacement& start : replacements) {
        const Compares::Numbers* last = last_turn(plain.compares, start.site);
        if (!start.is_exact || start.patch.bytes.size() != 1 || last == nullptr ||
            last->second_is_constant || last->turn != start.turn || last->turn == 0 ||
            start.patch.at == 0) {
            continue;
        }
        const Compares::Numbers& before = *(last - 1);
        if (before.first != before.second ||
            static_cast<std::uint8_t>(before.first) != plain.input[start.patch.at - 1] ||
            loops_followed_[start.site]++ >= kMostFollowed) {
            continue;
        }
        const bool wants_second = static_cast<std::uint8_t>(last->second) == start.patch.bytes[0];
        Bytes input = start.patch.applied_to(plain.input);
        for (std::size_t step = 0; step < kMostSteps; ++step) {
            if (input.size() < start.patch.at + kMostSteps)
                input.resize(std::min(start.patch.at + kMostSteps, largest_), ' ');
            if (repairs_) checksums_.repair(input, observe_);
            const Observed observed = observe(input);
            const Compares::Numbers* next = last_turn(observed.compares, start.site);
            if (next == nullptr || next->turn <= start.turn || next->first == next->second) break;
            const std::size_t at = start.patch.at + next->turn - start.turn;
            if (at >= input.size()) break;
            input[at] = wants_second ? next->second : next->first;
        }
        ends.push_back(std::move(input));
    }
    try_inputs(ends);
}

/// Where text is parsed as a number outside the covered code, nothing rewards writing digits there.
void Solver::try_digits(const Bytes& input, const Bytes& coloured) {
    constexpr std::size_t kLongest = 256;
    constexpr std::size_t kGroup = 6;
    if (input.size() > kLongest || input == coloured) return;
    Bytes digits = input;
    std::size_t run = 0;
    for (std::size_t at = 0; at < digits.size(); ++at) {
        run = input[at] != coloured[at] ? run + 1 : 0;
        if (run != 0) digits[at] = run % kGroup == 0 ? ' ' : '1' + random_.below(9);
    }
    if (repairs_) checksums_.repair(digits, observe_);
    const Observed observed = observe(digits);
    try_replacements(observed.input, find_decimal_replacements(observed));
}

std::vector<bool> Solver::try_inputs(std::vector<Bytes>& inputs) {
    return put_to_trial(inputs, trials_->try_inputs);
}

std::vector<bool> Solver::put_to_trial(std::vector<Bytes>& inputs, const Trial& trial) {
    for (Bytes& input : inputs) {
        if (repairs_) checksums_.repair(input, observe_);
    }
    if (rest_.empty()) return trial(inputs);
    std::vector<bool> answers(inputs.size());
    for (std::size_t i = 0; i < inputs.size() && !trials_->is_over(); ++i) {
        const Bytes whole = with_rest(inputs[i]);
        answers[i] = trial({&whole, 1}).front();
    }
    return answers;
}

Bytes Solver::with_rest(ByteView start) const {
    Bytes whole = Patch{0, 0, {start.begin(), start.end()}}.applied_to(rest_);
    whole.resize(std::min(whole.size(), largest_));
    return whole;
}

}  // namespace branchfuzz
