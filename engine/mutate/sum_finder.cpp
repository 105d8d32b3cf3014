#include "engine/mutate/sum_finder.h"

#include <bitset>
#include <unordered_map>

namespace branchfuzz {
namespace {

class SumFinder {
public:
    SumFinder(Mutant& input, const Compares& compares, const Losses& losses)
        : input_(input), data_(input.data), losses_(losses) {
        for (const Compares::Numbers& each : compares.numbers) {
            if (each.first == each.second && !each.second_is_constant && each.first > UINT8_MAX)
                compared_.set(each.first & UINT16_MAX);
        }
    }

    void run() {
        for (const SumKind& kind : sum_kinds()) search(kind);
        // A sum inside another can be tested only once that is known; and then it is mended first.
        std::ranges::stable_sort(matches_, std::greater(),
                                 [](const Field& each) { return each.described.size(); });
        std::vector<Field>& fields = input_.layout.fields;
        int tests_left = 32;
        for (const Field& match : matches_) {
            if (input_.layout.has_field_in(match.place()) ||
                fields.size() >= Layout::kMostFields / 2)
                continue;
            if (!is_evident(match) && (tests_left-- <= 0 || !saves_coverage(match))) continue;
            fields.push_back(match);
            std::ranges::stable_sort(fields, {},
                                     [](const Field& each) { return each.described.size(); });
        }
    }

private:
    void search(const SumKind& kind) {
        constexpr std::size_t kMostSteps = 2 << 20;
        constexpr std::size_t kHeader = 32;
        index_stored(kind);
        if (stored_.empty()) return;
        for (std::size_t start = 0; start < data_.size(); ++start) {
            const std::size_t rest = data_.size() - start;
            const std::size_t reach =
                start < kHeader ? rest : std::min(rest, kMostSteps / data_.size());
            kind.for_each_start(data_.subspan(start, reach),
                                [&](std::size_t size, std::uint32_t sum) {
                                    if (filter_[sum % filter_.size()]) [[unlikely]]
                                        note(kind, {start, start + size}, sum);
                                });
        }
    }

    /// The numbers in the input that could be such a sum.
    void index_stored(const SumKind& kind) {
        stored_.clear();
        filter_.reset();
        for (std::size_t at = 0; at + kind.size() <= data_.size(); ++at) {
            for (const bool is_big_endian : {false, true}) {
                const Encoding encoding{kind.size(), is_big_endian};
                const std::uint32_t value = encoding.load(&data_[at]);
                const bool is_plausible =
                    kind.is_strong() ? value + 1 > 1 : compared_[value & UINT16_MAX];
                constexpr std::size_t kMostStored = 8;
                if (!is_plausible || stored_[value].size() == kMostStored) continue;
                stored_[value].push_back({at, encoding});
                filter_.set(value % filter_.size());
            }
        }
    }

    void note(const SumKind& kind, Stretch covered, std::uint32_t sum) {
        constexpr std::size_t kMostMatches = 1024;
        const auto found = stored_.find(sum);
        if (found == stored_.end() || matches_.size() >= kMostMatches) return;
        for (Field field : found->second) {
            const bool is_in_place = field.at == covered.end ||
                                     field.place().end == covered.start ||
                                     covered.end == data_.size();
            if (!is_in_place || covered.overlaps(field.place())) continue;
            field.described = covered;
            field.sum = &kind;
            matches_.push_back(field);
        }
    }

    /// The CRC of a few bytes of all ones is only ones and zeroes, like much else in a file.
    [[nodiscard]] bool is_evident(const Field& match) const {
        const std::uint64_t value = match.encoding.load(&data_[match.at]);
        const auto is_filler = [](std::uint8_t byte) { return byte == 0 || byte == UINT8_MAX; };
        return match.sum->is_strong() &&
               (compared_[value & UINT16_MAX] || compared_[~value & UINT16_MAX]) &&
               std::ranges::count_if(match.place().in(data_), is_filler) < 2;
    }

    [[nodiscard]] bool saves_coverage(const Field& match) const {
        Mutant with_it = input_;
        with_it.layout.fields.insert(with_it.layout.fields.begin(), match);
        std::vector<Mutant> variants;
        for (const std::size_t quarter : {1, 2, 4}) {
            const std::size_t at =
                match.described.start + ((match.described.size() - 1) * quarter / 4);
            const Patch patch{at, 1, {static_cast<std::uint8_t>(data_[at] ^ 1)}};
            variants.push_back(input_.with(patch));
            variants.push_back(with_it.with(patch));
        }
        const std::vector<double> lost = losses_(variants);
        for (std::size_t i = 0; i < lost.size(); i += 2) {
            if (lost[i] >= 1 && lost[i + 1] < lost[i] / 4) return true;
        }
        return false;
    }

    Mutant& input_;
    ByteView data_;
    const Losses& losses_;
    /// The low halves of the numbers that the target has found equal.
    std::bitset<1 << 16> compared_;
    std::unordered_map<std::uint32_t, std::vector<Field>> stored_;
    std::bitset<1 << 18> filter_;
    std::vector<Field> matches_;
};

}  // namespace

void find_sums(Mutant& input, const Compares& compares, const Losses& losses) {
    SumFinder(input, compares, losses).run();
}

}  // namespace branchfuzz
