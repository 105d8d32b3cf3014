#include "engine/mutate/length_finder.h"

#include <optional>

#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

class LengthFinder {
public:
    LengthFinder(Mutant& input, const Losses& losses, std::size_t most_runs)
        : input_(input), losses_(losses), runs_left_(static_cast<long>(most_runs)) {}

    void run() {
        take_whole_size();
        find_suspects();
        // Wide numbers seldom fit by chance. What lies around a length, or after it, has to be
        // known first.
        std::ranges::stable_sort(suspects_, std::greater(), [](const Suspect& each) {
            return std::pair(each.encoding.size, each.value);
        });
        const std::size_t known = input_.layout.fields.size();
        for (const Suspect& suspect : suspects_) try_alone(suspect);
        for (std::size_t left = suspects_.size(); left > 0; --left) try_nested(suspects_[left - 1]);
        if (input_.layout.fields.size() == known) return;
        for (const Suspect& suspect : suspects_) try_alone(suspect);
    }

private:
    /// It keeps most alignments.
    static constexpr std::size_t kStep = 4;
    static constexpr double kLeastLoss = 0.9;
    static constexpr double kStrikingFactor = 20;
    static constexpr double kTolerance = 0.6;

    /// A number that matters, and would fit the input as a size.
    struct Suspect {
        std::size_t at;
        Encoding encoding;
        std::size_t value;
        double loss = 0;
    };

    /// The widest that has its lowest byte at `low`.
    [[nodiscard]] std::optional<Suspect> number_at(std::size_t low) const {
        std::optional<Suspect> found;
        for (const std::size_t size : {4, 2, 1}) {
            for (const bool is_big_endian : {false, true}) {
                const std::size_t at = is_big_endian ? low + 1 - size : low;
                if (at > low || at + size > input_.data.size() ||
                    input_.layout.has_field_in({at, at + size}))
                    continue;
                const Encoding encoding{size, is_big_endian && size > 1};
                const std::size_t value = encoding.load(&input_.data[at]);
                if (value <= input_.data.size() && (!found || at % size == 0))
                    found = {at, encoding, value};
            }
            if (found) break;
        }
        return found;
    }

    /// A parser may take a size that is too large for the input's, so raising it shows nothing.
    void take_whole_size() {
        constexpr std::size_t kHeader = 32;
        const std::size_t size = input_.data.size();
        for (std::size_t low = 0; low < std::min(size, kHeader); ++low) {
            const std::optional<Suspect> number = number_at(low);
            if (!number || number->encoding.size < 4 || number->value < kHeader) continue;
            const std::size_t start = size - number->value;
            if (start == 0 || start == number->at + 4)
                return input_.layout.fields.push_back(
                    {number->at, number->encoding, {start, size}});
        }
    }

    void find_suspects() {
        const std::size_t most =
            std::min<std::size_t>(runs_left_ / 3, most_variants(input_.data.size()));
        std::vector<Mutant> raised;
        for (std::size_t low = 0; low < input_.data.size() && raised.size() < most; ++low) {
            const std::optional<Suspect> number =
                input_.data[low] != 0 ? number_at(low) : std::nullopt;
            if (!number) continue;
            suspects_.push_back(*number);
            raised.push_back(input_.with({number->at, number->encoding.size,
                                          number->encoding.write(number->value + kStep)}));
        }
        const std::vector<double> lost = measure(raised);
        for (std::size_t i = 0; i < lost.size(); ++i) suspects_[i].loss = lost[i];
        std::erase_if(suspects_, [](const Suspect& each) { return each.loss < kLeastLoss; });
    }

    /// What it may describe, the likeliest first.
    [[nodiscard]] std::vector<Field> guesses_for(const Suspect& suspect) const {
        const std::size_t at = suspect.at;
        const Encoding encoding = suspect.encoding;
        const std::size_t after = at + encoding.size;
        std::vector<Field> guesses;
        const auto guess = [&](std::size_t start, std::size_t unit) {
            const Field field{at, encoding, {start, start + (suspect.value * unit)}, unit};
            if (start <= input_.data.size() &&
                !field.place().overlaps({field.described.end, field.described.end}) &&
                field.described.end <= input_.data.size() &&
                std::ranges::count(guesses, field) == 0)
                guesses.push_back(field);
        };
        for (const std::size_t start : {after, at, at - 1, after + 1}) guess(start, 1);
        if (encoding.size == 1) return guesses;
        for (const std::size_t start : {after + 4, std::size_t{0}, at - 4, after + 2})
            guess(start, 1);
        // A table has offsets beside its lengths.
        if (at >= encoding.size) guess(encoding.load(&input_.data[at - encoding.size]), 1);
        constexpr std::size_t kMostElements = 64;
        for (const std::size_t unit : {2, 4, 8, 12, 16}) {
            if (suspect.value <= kMostElements) guess(after, unit);
        }
        return guesses;
    }

    /// The input with more at the end of what the first of `fields` describes.
    [[nodiscard]] Mutant grown(std::span<const Field> fields, std::size_t step = kStep) const {
        Mutant mutant = input_;
        const Field& field = fields.front();
        mutant.layout.fields.insert(mutant.layout.fields.end(), fields.begin(), fields.end());
        if (field.unit == 1) {
            // A copy of its neighbours would look the same at several places.
            mutant.insert(field.described.end, Bytes(step, 'A'));
        } else {
            mutant.resize(field, field.described.size() + (step * field.unit));
        }
        mutant.mend_sums();
        return mutant;
    }

    [[nodiscard]] bool is_open(const Suspect& suspect) const {
        return runs_left_ > 0 && input_.layout.fields.size() < Layout::kMostFields &&
               !input_.layout.has_field_in({suspect.at, suspect.at + suspect.encoding.size});
    }

    void try_alone(const Suspect& suspect) {
        if (!is_open(suspect)) return;
        const std::vector<Field> guesses = guesses_for(suspect);
        std::vector<Mutant> variants;
        variants.reserve(guesses.size());
        for (const Field& guess : guesses) variants.push_back(grown({&guess, 1}));
        const std::vector<double> lost = measure(variants);
        if (lost.empty()) return;
        // An insertion works anywhere in the true stretch, so the last place that works is its end.
        const double least = std::ranges::min(lost);
        const Field* best = nullptr;
        for (std::size_t i = 0; i < guesses.size(); ++i) {
            if (lost[i] < least + (kLeastLoss / 2) &&
                (best == nullptr || guesses[i].described.end > best->described.end))
                best = &guesses[i];
        }
        if (best != nullptr && least <= kTolerance * suspect.loss)
            adopt_if_sure({best, 1}, suspect);
    }

    /// Another step must work too, and the insertion must need the number. A parser may pass over
    /// stray bytes, so it is also enough that they are the last, or save very much.
    void adopt_if_sure(std::span<const Field> fields, const Suspect& suspect) {
        const Field& field = fields.front();
        std::vector<Mutant> variants(2, grown(fields, 2 * kStep));
        const std::size_t shift =
            field.at >= field.described.end ? variants[1].data.size() - input_.data.size() : 0;
        std::ranges::copy(field.place().in(input_.data), &variants[1].data[field.at + shift]);
        variants[1].mend_sums();
        const std::vector<double> lost = measure(variants);
        const bool is_needed = lost[1] >= kLeastLoss && lost[0] <= kTolerance * lost[1];
        const bool is_at_end = field.described.end == input_.data.size() && field.unit == 1;
        const bool is_striking = suspect.loss >= kStrikingFactor * (1 + lost[0]);
        if (lost[0] <= kTolerance * suspect.loss && (is_needed || is_at_end || is_striking))
            std::ranges::copy(fields, std::back_inserter(input_.layout.fields));
    }

    /// For each other suspect, its likeliest guess that holds all of `inner`.
    [[nodiscard]] std::vector<Field> guesses_around(const Field& inner) const {
        std::vector<Field> around;
        for (const Suspect& suspect : suspects_) {
            if (suspect.at + suspect.encoding.size > inner.at || !is_open(suspect)) continue;
            const std::vector<Field> guesses = guesses_for(suspect);
            const auto found = std::ranges::find_if(guesses, [&](const Field& guess) {
                return guess.unit == 1 && guess.described.holds({inner.at, inner.described.end});
            });
            if (found != guesses.end()) around.push_back(*found);
        }
        return around;
    }

    void try_nested(const Suspect& suspect) {
        const std::vector<Field> guesses =
            is_open(suspect) ? guesses_for(suspect) : std::vector<Field>{};
        if (guesses.empty()) return;
        std::vector<Field> chosen{guesses.front()};
        std::vector<Field> around = guesses_around(chosen.front());
        if (around.empty()) return;
        const Mutant alone = grown(chosen);
        for (double loss = measure({&alone, 1}).front(); !around.empty() && runs_left_ > 0;) {
            std::vector<Mutant> variants;
            for (const Field& outer : around) {
                chosen.push_back(outer);
                variants.push_back(grown(chosen));
                chosen.pop_back();
            }
            const std::vector<double> lost = measure(variants);
            const auto best = std::ranges::min_element(lost);
            if (*best >= std::exchange(loss, *best)) return;
            const Field taken = chosen.emplace_back(around[best - lost.begin()]);
            std::erase_if(
                around, [&](const Field& other) { return other.place().overlaps(taken.place()); });
            if (loss <= kTolerance * suspect.loss / 4) return adopt_if_sure(chosen, suspect);
        }
    }

    std::vector<double> measure(std::span<const Mutant> variants) {
        runs_left_ -= std::ssize(variants);
        return variants.empty() ? std::vector<double>{} : losses_(variants);
    }

    Mutant& input_;
    const Losses& losses_;
    long runs_left_;
    std::vector<Suspect> suspects_;
};

}  // namespace

void find_lengths(Mutant& input, const Losses& losses, std::size_t most_runs) {
    LengthFinder(input, losses, most_runs).run();
}

}  // namespace branchfuzz
