#include "engine/mutate/checksums.h"

namespace branchfuzz {
namespace {

using Numbers = Compares::Numbers;

/// Those nearest to an end come first, where sums usually are.
std::vector<std::size_t> places_of(ByteView input, ByteView pattern) {
    std::vector<std::size_t> places;
    const std::string_view text = as_text(input);
    for (std::size_t at = 0; (at = text.find(as_text(pattern), at)) != std::string_view::npos; ++at)
        places.push_back(at);
    std::ranges::stable_sort(places, {}, [&](std::size_t at) {
        return std::min(at, input.size() - pattern.size() - at);
    });
    return places;
}

/// Whether the operand also changes with bytes that are too far from `changed` to be of one number
/// with it. A size or a position that must equal a field does not, and is no sum.
bool sums_many_bytes(const Observed& good, const Numbers& check, bool is_first, std::size_t changed,
                     const Observe& observe) {
    int count = 0;
    for (const int distance : {-5, 5, -9, 9}) {
        if (changed + distance >= good.input.size() || count == 2) continue;
        Bytes input = good.input;
        input[changed + distance] ^= 0xa7;
        const Observed other = observe(std::move(input));
        const Numbers* after = find_turn(other.compares.numbers, check);
        if (after != nullptr && (after->first != check.first) == is_first &&
            (after->second != check.second) != is_first)
            ++count;
    }
    return count == 2;
}

}  // namespace

bool Checksums::discover(const Observed& good, std::span<const std::size_t> bytes_that_matter,
                         const Observe& observe) {
    constexpr std::size_t kProbes = 4;
    constexpr int kMostFailures = 3;
    const auto is_suspect = [&](const Numbers& check) {
        return check.first == check.second && !check.second_is_constant && check.width > 1 &&
               !fields_.contains(check.site) && failures_[check.site] < kMostFailures;
    };
    if (bytes_that_matter.empty() || std::ranges::none_of(good.compares.numbers, is_suspect))
        return false;

    // A sum inside another is reached only once that holds.
    const Observe observe_mended = [&](Bytes input) {
        if (!fields_.empty()) repair(input, observe);
        return observe(std::move(input));
    };
    for (std::size_t probe = 0; probe < kProbes; ++probe) {
        const std::size_t changed =
            bytes_that_matter[bytes_that_matter.size() * ((2 * probe) + 1) / (2 * kProbes)];
        Bytes input = good.input;
        input[changed] ^= 0xa7;
        const Observed broken = observe_mended(std::move(input));
        for (const Numbers& before : good.compares.numbers) {
            const Numbers* after =
                is_suspect(before) ? find_turn(broken.compares.numbers, before) : nullptr;
            if (after == nullptr ||
                (after->first == before.first) == (after->second == before.second))
                continue;
            const bool is_stored_first = after->first == before.first;
            const auto field = find_field(broken, *after, is_stored_first, changed, observe_mended);
            if (field && sums_many_bytes(good, before, !is_stored_first, changed, observe_mended)) {
                fields_.insert_or_assign(before.site, *field);
                return true;
            }
            ++failures_[before.site];
        }
    }
    return false;
}

std::optional<Checksums::Stored> Checksums::find_field(const Observed& broken, const Numbers& check,
                                                       bool is_first_operand, std::size_t changed,
                                                       const Observe& observe) {
    constexpr std::size_t kMostPlaces = 24;
    const std::uint64_t stored = is_first_operand ? check.first : check.second;
    const std::uint64_t computed = is_first_operand ? check.second : check.first;
    const std::vector<Encoding> encodings = Encoding::for_pair(stored, computed, check.width);
    for (const Encoding encoding : encodings) {
        // A sum of one byte is found by chance.
        if (encoding.size == 1) continue;
        // Two fields that must be equal are no sum, and replacing solves them.
        const auto is_changed = [&](std::size_t at) { return changed - at < encoding.size; };
        if (std::ranges::any_of(places_of(broken.input, encoding.write(computed)), is_changed))
            break;
        std::vector<std::size_t> places = places_of(broken.input, encoding.write(stored));
        std::erase_if(places, is_changed);
        places.resize(std::min(places.size(), kMostPlaces));
        for (const std::size_t at : places) {
            const Observed mended = observe(
                Patch{at, encoding.size, encoding.write(computed)}.applied_to(broken.input));
            const Numbers* again = find_turn(mended.compares.numbers, check);
            if (again != nullptr && again->first == computed && again->second == computed)
                return Stored{is_first_operand, encoding, at, broken.input.size() - at};
        }
    }
    return std::nullopt;
}

bool Checksums::are_checked_in(const Compares& compares, const Mutant& input) const {
    const auto is_own = [&](std::uint64_t value) {
        return std::ranges::any_of(input.layout.fields, [&](const Field& field) {
            const ByteView stored = field.place().in(input.data);
            return field.sum != nullptr &&
                   (std::ranges::equal(stored, field.encoding.write(value)) ||
                    std::ranges::equal(stored, field.encoding.write(~value)));
        });
    };
    return !fields_.empty() && std::ranges::any_of(compares.numbers, [&](const Numbers& each) {
        return each.first == each.second && fields_.contains(each.site) && !is_own(each.first);
    });
}

void Checksums::repair(Bytes& input, const Observe& observe) const {
    // One sum may cover another, and a later check is reached only once an earlier one holds.
    constexpr int kMostRounds = 16;
    for (int round = 0; round < kMostRounds; ++round) {
        const Observed observed = observe(input);
        input = observed.input;
        for (const Numbers& check : observed.compares.numbers) {
            const auto known = fields_.find(check.site);
            if (known == fields_.end() || check.first == check.second) continue;
            const Stored& field = known->second;
            const std::vector<std::size_t> places = places_of(
                input, field.encoding.write(field.is_first_operand ? check.first : check.second));
            if (places.empty()) continue;
            const auto usual = std::ranges::find_if(places, [&](std::size_t at) {
                return at == field.at || input.size() - at == field.before_end;
            });
            std::ranges::copy(
                field.encoding.write(field.is_first_operand ? check.second : check.first),
                &input[usual != places.end() ? *usual : places.front()]);
        }
        if (input == observed.input) return;
    }
}

}  // namespace branchfuzz
