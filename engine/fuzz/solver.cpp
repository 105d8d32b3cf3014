#include "engine/fuzz/solver.h"

#include <numeric>
#include <set>
#include <unordered_set>
#include <utility>

#include "engine/mutate/input_size.h"
#include "engine/mutate/length_finder.h"
#include "engine/mutate/sum_finder.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostColouringRuns = 64;
constexpr std::size_t kMostTried = 768;
constexpr std::size_t kMostRepaired = 192;

/// A goal that many inputs have been tried on is mostly reached, or out of reach. But those may all
/// have been unfit, so it is still tried now and then, less and less often. `draw` is a random
/// number, the same for all replacements of one input.
bool is_due(const Replacement& replacement, unsigned tries, std::uint64_t draw) {
    const unsigned many = replacement.is_sure ? 24 : 6;
    return tries < many ||
           (replacement.is_exact &&
            XXH3_64bits_withSeed(&replacement.goal, sizeof replacement.goal, draw) % tries <
                many / 2);
}

const Compares::Numbers* last_turn(const Compares& compares, std::uint32_t site) {
    const std::span turns = turns_of(compares, site);
    return turns.empty() ? nullptr : &turns.back();
}

/// If the patch gives a length another value: the input with that many bytes there.
std::optional<Mutant> resized_by(const Mutant& input, const Patch& patch) {
    constexpr std::size_t kLongest = 64 << 10;
    const auto found = std::ranges::find_if(input.layout.fields, [&](const Field& field) {
        return field.sum == nullptr && field.place().holds({patch.at, patch.at + patch.removed});
    });
    if (found == input.layout.fields.end() || patch.removed != patch.bytes.size())
        return std::nullopt;
    const Bytes number = Patch{patch.at - found->at, patch.removed, patch.bytes}.applied_to(
        found->place().in(input.data));
    const std::size_t size = found->encoding.load(number.data()) * found->unit;
    if (size > kLongest) return std::nullopt;
    Mutant resized = input;
    resized.resize(*found, size);
    return resized;
}

}  // namespace

Observed Solver::begin(ByteView input, const Layout& layout, const Observer::Limits& limits,
                       const Trials& trials) {
    trials_ = &trials;
    share_ = limits.share;
    Observed plain = observer_.begin(input, limits);
    input_.assign(plain.input, layout);
    // A large input is slow to run, and any other is held in all its variants.
    most_at_once_ = observer_.is_windowed() ? kMostColouringRuns : 4 * most_variants(input.size());
    return plain;
}

void Solver::solve_quickly(ByteView input, const Layout& layout, const Observer::Limits& limits,
                           const Trials& trials) {
    constexpr unsigned kMostEarlierTries = 1;
    const Observed plain = begin(input, layout, limits, trials);
    const Bytes coloured = colour().input;
    std::vector<Replacement> replacements =
        find_replacements(plain, coloured == plain.input ? plain : observe_(coloured));
    std::erase_if(replacements,
                  [&](const Replacement& each) { return tries_[each.goal] > kMostEarlierTries; });
    try_replacements(input_, std::move(replacements));
}

void Solver::solve(ByteView input, Layout& layout, std::size_t learning_runs,
                   const Observer::Limits& limits, const Trials& trials) {
    const Observed plain = begin(input, layout, limits, trials);
    const bool learns = learning_runs != 0 && input.size() <= kWindowSize;
    if (learns) find_sums(input_, plain.compares, trials.losses);
    const Colouring colouring = colour_with_sums(plain, learns || input.size() > kWindowSize);
    if (learns) learn_lengths(learning_runs);
    layout = input_.layout;

    const Observed coloured = colouring.input == plain.input ? plain : observe_(colouring.input);
    std::vector<Replacement> replacements = find_replacements(plain, coloured);
    follow_loops(plain, replacements);
    try_look_ups(plain, coloured, replacements);
    try_replacements(input_, std::move(replacements));
    try_table_entries(plain);
    try_digits(coloured.input);
    look_past_end(plain);
}

void Solver::mend(const Parent& parent, std::span<Mutant> mutants, const Observer::Limits& limits) {
    const Observed plain = observer_.begin(parent.data, limits);
    // Another worker may have found them.
    std::vector<std::size_t> bytes(plain.input.size());
    std::iota(bytes.begin(), bytes.end(), 0);
    while (checksums_.discover(plain, bytes, observe_with(parent.layout))) {
    }
    for (Mutant& mutant : mutants) checksums_.repair(mutant.data, observe_with(mutant.layout));
}

/// For inputs that have the layout, and may be longer.
Observe Solver::observe_with(const Layout& layout) {
    return [this, &layout](Bytes input) {
        Mutant mended{std::move(input), layout};
        mended.mend_sums();
        return observer_.observe(std::move(mended.data));
    };
}

/// Each sum that is found lets more be coloured, and may show another inside it.
Solver::Colouring Solver::colour_with_sums(const Observed& plain, bool has_searched_sums) {
    while (true) {
        bool& has_others = input_.layout.has_other_sums;
        has_others = checksums_.are_checked_in(plain.compares, input_);
        if (has_others && !std::exchange(has_searched_sums, true)) {
            find_sums(input_, plain.compares, trials_->losses);
            has_others = checksums_.are_checked_in(plain.compares, input_);
        }
        Colouring colouring = colour();
        bool has_found = false;
        while (checksums_.discover(plain, colouring.bytes_that_matter, observe_)) has_found = true;
        if (!has_found) return colouring;
    }
}

void Solver::learn_lengths(std::size_t runs) {
    if (!input_.layout.has_other_sums) return find_lengths(input_, trials_->losses, runs);
    const Losses mended_losses = [&](std::span<const Mutant> variants) {
        std::vector<Mutant> mended(variants.begin(), variants.end());
        repair(mended);
        return trials_->losses(mended);
    };
    find_lengths(input_, mended_losses, runs / 4);
}

/// Changes stretches at random, and halves each that changes the path.
Solver::Colouring Solver::colour() {
    const Bytes& input = input_.data;
    Bytes noise = input;
    for (std::uint8_t& byte : noise) byte ^= 1 + random_.below(255);
    for (const Field& field : input_.layout.fields)
        std::ranges::copy(field.place().in(input), &noise[field.at]);
    const auto with_noise = [&](Bytes bytes, Stretch stretch) {
        std::ranges::copy(stretch.in(noise), &bytes[stretch.start]);
        return Mutant{std::move(bytes), input_.layout};
    };

    Colouring colouring{input};
    std::vector<Stretch> open{{0, input.size()}};
    for (std::size_t runs = 0;
         !open.empty() && (runs += open.size()) <= allowed(kMostColouringRuns);) {
        std::vector<Mutant> variants;
        variants.reserve(open.size());
        for (const Stretch& stretch : open)
            variants.push_back(with_noise(colouring.input, stretch));
        const std::vector<bool> kept = put_to_trial(variants, trials_->compare_paths);

        std::vector<Mutant> all{{colouring.input}};
        std::vector<Stretch> halves;
        for (std::size_t i = 0; i < open.size(); ++i) {
            const auto [start, end] = open[i];
            const std::size_t middle = (start + end) / 2;
            if (kept[i]) {
                all[0] = with_noise(std::move(all[0].data), open[i]);
                colouring.input = variants[i].data;
            } else if (middle == start) {
                colouring.bytes_that_matter.push_back(start);
            } else {
                halves.insert(halves.end(), {{start, middle}, {middle, end}});
            }
        }
        if (std::ranges::count(kept, true) > 1 && put_to_trial(all, trials_->compare_paths)[0])
            colouring.input = all[0].data;
        open = std::move(halves);
    }
    for (const auto& [start, end] : open) colouring.bytes_that_matter.push_back((start + end) / 2);
    std::ranges::sort(colouring.bytes_that_matter);
    return colouring;
}

/// If `cuts_off`, each input ends soon after its patch.
void Solver::try_replacements(const Mutant& input, std::vector<Replacement> replacements,
                              bool cuts_off) {
    const std::uint64_t draw = random_.below(SIZE_MAX);
    std::erase_if(replacements, [&](const Replacement& each) {
        if (each.is_keyword) tokens_.add(Tokens::Source::compare, each.patch.bytes);
        return !is_due(each, tries_[each.goal], draw);
    });
    std::ranges::stable_sort(replacements, {}, [&](const Replacement& each) {
        return std::tuple(!each.is_sure, tries_[each.goal], !each.is_exact);
    });

    std::unordered_set<std::uint64_t> seen{hash_bytes(input.data)};
    std::set<std::uint64_t> goals;
    std::vector<Mutant> inputs;
    std::vector<const Patch*> patches;
    const auto add = [&](Mutant patched, const Patch& patch) {
        constexpr std::size_t kMargin = 8;
        if (cuts_off)
            patched.data.resize(
                std::min(patched.data.size(), patch.at + patch.bytes.size() + kMargin));
        if (patched.data.empty() || patched.data.size() > largest_ ||
            !seen.insert(hash_bytes(patched.data)).second)
            return;
        inputs.push_back(std::move(patched));
        patches.push_back(&patch);
    };
    const std::size_t most =
        std::min(allowed(input.layout.has_other_sums ? kMostRepaired : kMostTried),
                 4 * most_variants(input.data.size()));
    for (const Replacement& each : replacements) {
        if (inputs.size() >= most) break;
        goals.insert(each.goal);
        add(cuts_off ? Mutant{each.patch.applied_to(input.data), input.layout}
                     : input.with(each.patch),
            each.patch);
        if (std::optional<Mutant> resized = resized_by(input, each.patch))
            add(std::move(*resized), each.patch);
    }
    for (const std::uint64_t goal : goals) ++tries_[goal];

    constexpr std::size_t kLongestLearnedToken = 32;
    const std::vector<bool> is_new = put_to_trial(inputs, trials_->try_inputs);
    for (std::size_t i = 0; i < patches.size(); ++i) {
        const Bytes& token = patches[i]->bytes;
        if (is_new[i] && token.size() > 1 && token.size() <= kLongestLearnedToken)
            tokens_.add(Tokens::Source::compare, token);
    }
}

/// A compare may read what lies past the input's end, where trimming has often cut a field off. So
/// the input is given a tail of noise; and a long one, if that leaves a wide compare with a zero
/// and the input is no message, of which a server reads a part at a time.
void Solver::look_past_end(const Observed& plain) {
    constexpr std::size_t kNearTail = 256;
    constexpr unsigned kMostFarTries = 2;
    const std::size_t end = input_.data.size();
    const auto try_tail = [&](std::size_t size) {
        std::array<Observed, 2> longer;
        for (Observed& each : longer) {
            Bytes data = input_.data;
            while (data.size() < std::min(size, largest_)) data.push_back(1 + random_.below(255));
            each = observe_(std::move(data));
        }
        std::vector<Replacement> replacements = find_replacements(longer[0], longer[1]);
        std::erase_if(replacements, [&](const Replacement& each) {
            return !each.is_sure || each.patch.at + each.patch.bytes.size() <= end ||
                   each.patch.at + each.patch.removed > size;
        });
        try_replacements({longer[0].input, input_.layout}, std::move(replacements), true);
        return std::move(longer[0].compares);
    };
    if (end >= std::min(kWindowSize, largest_) ||
        plain.compares.numbers.size() + plain.compares.strings.size() == 0)
        return;
    bool reads_far = false;
    const Compares near = try_tail(end + kNearTail);
    for (const Compares::Numbers& each : near.numbers) {
        const bool lacks_field = std::min(each.first, each.second) == 0 &&
                                 std::max(each.first, each.second) > UINT16_MAX;
        reads_far = (lacks_field && far_tries_[each.site]++ < kMostFarTries) || reads_far;
    }
    if (reads_far && !observer_.is_embedded()) try_tail(kWindowSize);
}

/// A loop that compares a byte at a time gives no new coverage for most of its steps.
void Solver::follow_loops(const Observed& plain, const std::vector<Replacement>& replacements) {
    constexpr unsigned kMostFollowed = 4;
    constexpr std::size_t kMostSteps = 64;
    std::vector<Bytes> ends;
    for (const Replacement& start : replacements) {
        const Compares::Numbers* last = last_turn(plain.compares, start.site);
        if (!start.is_exact || start.patch.bytes.size() != 1 || start.patch.removed != 1 ||
            last == nullptr || last->second_is_constant || last->turn != start.turn ||
            last->turn == 0 || start.patch.at == 0) {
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
            if (input_.layout.has_other_sums) checksums_.repair(input, observe_);
            const Observed observed = observe_(input);
            const Compares::Numbers* next = last_turn(observed.compares, start.site);
            if (next == nullptr || next->turn <= start.turn || next->first == next->second) break;
            const std::size_t at = start.patch.at + next->turn - start.turn;
            if (at >= input.size()) break;
            input[at] = wants_second ? next->second : next->first;
        }
        ends.push_back(std::move(input));
    }
    std::vector<Mutant> variants = as_variants(std::move(ends));
    put_to_trial(variants, trials_->try_inputs);
}

/// To learn a table takes hundreds of logged runs, so that gets a start and then an eighth of them.
void Solver::try_look_ups(const Observed& plain, const Observed& coloured,
                          const std::vector<Replacement>& replacements) {
    constexpr std::uint64_t kStart = 512;
    const std::uint64_t before = observer_.runs();
    const bool may_learn = share_ >= 1 && look_up_observations_ < kStart + (before / 8);
    std::vector<Mutant> solved =
        as_variants(look_ups_.solve(plain, coloured, replacements, may_learn, observe_));
    look_up_observations_ += observer_.runs() - before;
    put_to_trial(solved, trials_->try_inputs);
}

/// They get a start, and then a quarter of the logged runs.
void Solver::try_table_entries(const Observed& plain) {
    constexpr std::uint64_t kStart = 512;
    constexpr std::size_t kMostRuns = 128;
    const std::uint64_t before = observer_.runs();
    if (search_observations_ >= kStart + (before / 4)) return;
    std::vector<Mutant> solved = as_variants(searches_.solve(plain, allowed(kMostRuns), observe_));
    search_observations_ += observer_.runs() - before;
    put_to_trial(solved, trials_->try_inputs);
}

/// Where text is parsed as a number outside the covered code, nothing rewards writing digits there.
void Solver::try_digits(const Bytes& coloured) {
    constexpr std::size_t kLongest = 256;
    constexpr std::size_t kGroup = 6;
    const Bytes& input = input_.data;
    if (input.size() > kLongest || input == coloured) return;
    Bytes digits = input;
    std::size_t run = 0;
    for (std::size_t at = 0; at < digits.size(); ++at) {
        run = input[at] != coloured[at] ? run + 1 : 0;
        if (run != 0) digits[at] = run % kGroup == 0 ? ' ' : '1' + random_.below(9);
    }
    if (input_.layout.has_other_sums) checksums_.repair(digits, observe_);
    const Observed observed = observe_(digits);
    try_replacements({observed.input, input_.layout}, find_decimal_replacements(observed));
}

std::vector<Mutant> Solver::as_variants(std::vector<Bytes> inputs) const {
    std::vector<Mutant> variants;
    variants.reserve(inputs.size());
    for (Bytes& input : inputs) variants.push_back({std::move(input), input_.layout});
    return variants;
}

void Solver::repair(std::span<Mutant> inputs) {
    for (Mutant& input : inputs) {
        input.mend_sums();
        if (input.layout.has_other_sums) checksums_.repair(input.data, observe_with(input.layout));
    }
}

std::vector<bool> Solver::put_to_trial(
    std::vector<Mutant>& inputs,
    const std::function<std::vector<bool>(std::vector<Mutant>&)>& trial) {
    if (inputs.empty()) return {};
    repair(inputs);
    if (!observer_.is_windowed()) return trial(inputs);
    std::vector<bool> answers(inputs.size());
    for (std::size_t i = 0; i < inputs.size() && !trials_->is_over(); ++i) {
        std::vector<Mutant> whole;
        whole.push_back({observer_.with_rest(inputs[i].data)});
        answers[i] = trial(whole).front();
    }
    return answers;
}

}  // namespace branchfuzz
