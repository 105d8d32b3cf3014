#include "engine/mutate/replacements.h"

#include <array>
#include <cctype>
#include <memory_resource>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "engine/mutate/input_size.h"
#include "engine/mutate/text_pieces.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostPlaces = 4;
constexpr std::size_t kMostReplacements = 20'000;

/// The same execution of the same compare in another run; else `own`.
template <typename Compare>
const Compare* counterpart(const Compare& own, const std::vector<Compare>& others) {
    const Compare* const found = find_turn(others, own);
    return found != nullptr ? found : &own;
}

std::uint64_t goal_of(std::uint32_t site, std::uint64_t wanted) {
    return (wanted * 0x9e3779b97f4a7c15) + site;
}

std::int64_t as_signed(std::uint64_t value, std::size_t width) {
    const std::size_t shift = 64 - (8 * width);
    return static_cast<std::int64_t>(value << shift) >> shift;
}

ByteView up_to_zero(ByteView bytes) {
    return {bytes.begin(), std::ranges::find(bytes, 0)};
}

class Finder {
public:
    Finder(const Observed& plain, const Observed& coloured, std::size_t most_places = kMostPlaces)
        : plain_(plain), coloured_(coloured), most_places_(most_places) {
        // Positions past this are seldom worth the time that each compare would take.
        constexpr std::size_t kReach = 64 << 10;
        for (std::size_t at = 0; at < std::min(coloured.input.size(), kReach); ++at)
            positions_[coloured.input[at]].push_back(at);
    }

    /// One operand of a compare in both runs, and what the other was.
    struct Operand {
        const Compares::Numbers& compare;
        std::uint64_t plain;
        std::uint64_t coloured;
        std::uint64_t wanted;
        std::uint64_t goal;
    };

    template <typename Visit>
    void for_each_operand(Visit visit) {
        if (operands_.empty()) list_operands();
        for (const Operand& operand : operands_) {
            if (found.size() > kMostReplacements) return;
            visit(operand);
        }
    }

    void replace_binary(const Operand& operand) {
        const bool is_sure = operand.plain != operand.coloured;
        bool any = false;
        for (const Encoding encoding :
             Encoding::for_pair(operand.plain, operand.wanted, operand.compare.width)) {
            // A wide match that may be chance does not speak for the narrow ones.
            if (any && is_sure && !encoding.is_big_endian) return;
            const Bytes plain = encoding.write(operand.plain);
            // A keyword cannot be coloured, and four letters are not there by chance.
            const bool is_word = operand.compare.second_is_constant && plain.size() >= 4 &&
                                 std::ranges::all_of(plain, is_word_byte);
            for (const std::size_t at :
                 places_of(plain, encoding.write(operand.coloured), encoding.size)) {
                any = true;
                for (const int step : {0, 1, -1}) {
                    const std::uint64_t value = operand.wanted + step;
                    if (value != operand.plain && (step == 0 || is_sure || encoding.size > 1))
                        add(operand, {at, encoding.size, encoding.write(value)}, is_sure || is_word,
                            step == 0);
                }
            }
        }
    }

    /// A keyword may be compared a byte at a time, by one instruction for each. The byte that fails
    /// is everywhere, and often cannot be coloured; but it follows those that have matched.
    void continue_keyword(const Operand& operand) {
        constexpr std::size_t kLongestContext = 4;
        constexpr std::uint32_t kNearSites = 3;
        if (operand.plain != operand.coloured || operand.plain == operand.wanted ||
            (operand.plain | operand.wanted) > UINT8_MAX)
            return;
        std::string seen(1, static_cast<char>(operand.plain));
        const Compares::Numbers* earlier = &operand.compare;
        for (std::uint32_t site = earlier->site;
             earlier != plain_.compares.numbers.data() && seen.size() <= kLongestContext;) {
            if (site - (--earlier)->site > kNearSites) break;
            if (earlier->site == site || earlier->first != earlier->second ||
                earlier->first > UINT8_MAX)
                continue;
            seen.insert(seen.begin(), static_cast<char>(earlier->first));
            site = earlier->site;
        }
        const std::string_view input = as_text(plain_.input).substr(0, kWindowSize);
        while (seen.size() > 1 && input.find(seen) == std::string_view::npos) seen.erase(0, 1);
        std::size_t at = 0;
        for (std::size_t count = 0; count < kMostPlaces && seen.size() > 1 &&
                                    (at = input.find(seen, at)) != std::string_view::npos;
             ++count, ++at)
            add(operand, {at + seen.size() - 1, 1, Bytes(1, operand.wanted)}, true, true);
    }

    /// A switch subtracts its lowest case from a number, and compares the rest with the size of its
    /// table. So this looks for a number that the colouring has changed by as much as the operand.
    void replace_shifted(const Operand& operand) {
        constexpr std::uint64_t kMostCases = 128;
        const bool may_be_switch = operand.compare.second_is_constant &&
                                   operand.wanted <= kMostCases && operand.plain > operand.wanted;
        const std::uint64_t step = operand.coloured - operand.plain;
        if (step == 0) return;
        if (steps_.empty()) index_steps();
        for (const std::size_t size : {4, 2, 1}) {
            const auto first = steps_.find(step_key(step, size));
            // A step of one byte is found by chance, unless it is the whole step.
            const bool is_telling =
                size > 1 || std::abs(as_signed(step, operand.compare.width)) <= UINT8_MAX;
            if (size > operand.compare.width || first == steps_.end() || !is_telling) continue;
            const auto [at, encoding] = first->second;
            const std::uint64_t shift = encoding.load(&plain_.input[at]) - operand.plain;
            add(operand, {at, size, encoding.write(shift + operand.wanted)}, size > 1, true);
            for (std::uint64_t each = 0; may_be_switch && each < operand.wanted; ++each) {
                found.push_back({{at, size, encoding.write(shift + each)},
                                 operand.compare.site,
                                 operand.compare.turn,
                                 goal_of(operand.compare.site, ~each)});
            }
            return;
        }
    }

    void replace_decimal(const Operand& operand) {
        const std::size_t width = operand.compare.width;
        if (width == 1 || operand.plain == operand.wanted) return;
        const std::string text = std::to_string(as_signed(operand.plain, width));
        const std::string_view input = as_text(plain_.input);
        const auto is_digit = [&](std::size_t at) {
            return at < input.size() && std::isdigit(plain_.input[at]) != 0;
        };
        // One digit is everywhere, and is easy to guess.
        if (text.size() == 1 && operand.wanted < 256) return;
        std::size_t places = 0;
        for (std::size_t at = input.find(text);
             at != std::string_view::npos && places < kMostPlaces; at = input.find(text, at + 1)) {
            if (is_digit(at + text.size()) || (text.size() < 3 && is_digit(at - 1))) continue;
            ++places;
            const bool is_sure = text.size() > 3;
            for (const int step : {0, 1, -1}) {
                const std::uint64_t value = operand.wanted + step;
                for (const std::string& wanted :
                     std::set{std::to_string(as_signed(value, width)), std::to_string(value)})
                    add(operand, {at, text.size(), {wanted.begin(), wanted.end()}}, is_sure,
                        step == 0);
            }
        }
    }

    void replace_size(const Operand& operand) {
        constexpr std::size_t kMostGrowth = 64 << 10;
        const std::size_t size = plain_.input.size();
        if (operand.plain != size || operand.coloured != size ||
            operand.wanted > size + kMostGrowth)
            return;
        for (const std::size_t wanted : {operand.wanted, operand.wanted + 1}) {
            if (wanted != size && wanted != 0)
                add(operand, {std::min(size, wanted), size, Bytes(wanted - std::min(size, wanted))},
                    true, false);
        }
    }

    void replace_strings() {
        for (const Compares::Strings& own : plain_.compares.strings) {
            if (found.size() > kMostReplacements) return;
            const Compares::Strings& other = *counterpart(own, coloured_.compares.strings);
            replace_string(own, own.first, other.first, own.second, own.second == other.second);
            replace_string(own, own.second, other.second, own.first, own.first == other.first);
        }
    }

    /// A compiler may test several words at once, so that none alone makes a difference.
    void join_neighbours() {
        std::vector<Replacement> sure;
        std::ranges::copy_if(found, std::back_inserter(sure), [](const Replacement& each) {
            return each.is_sure && each.is_exact && each.patch.removed == each.patch.bytes.size();
        });
        constexpr std::uint32_t kNearSites = 3;
        for (std::size_t first = 0; first < sure.size(); ++first) {
            Replacement joined = sure[first];
            for (std::size_t i = first + 1;
                 i < sure.size() && sure[i].site - joined.site <= kNearSites; ++i) {
                const Patch& next = sure[i].patch;
                Patch& patch = joined.patch;
                if (next.at > patch.at + patch.removed || next.at + next.removed < patch.at)
                    continue;
                const std::size_t start = std::min(patch.at, next.at);
                const std::size_t end = std::max(patch.at + patch.removed, next.at + next.removed);
                if (end - start == patch.removed || sure[i].site == joined.site) continue;
                Bytes bytes(end - start);
                std::ranges::copy(patch.bytes, &bytes[patch.at - start]);
                std::ranges::copy(next.bytes, &bytes[next.at - start]);
                patch = {start, bytes.size(), bytes};
                joined.site = sure[i].site;
                found.push_back(joined);
            }
        }
    }

    std::vector<Replacement> found;

private:
    void list_operands() {
        std::pmr::monotonic_buffer_resource memory;
        std::pmr::unordered_set<std::uint64_t> seen(plain_.compares.numbers.size(), &memory);
        for (const Compares::Numbers& own : plain_.compares.numbers) {
            const Compares::Numbers& other = *counterpart(own, coloured_.compares.numbers);
            // Equal bytes at another instruction may be another place in the input.
            const std::uint64_t site = own.width == 1 ? own.site : 0;
            const std::array key{own.first, own.second, other.first, other.second, site};
            if (!seen.insert(XXH3_64bits(key.data(), sizeof key)).second) continue;
            const auto goal = [&](std::uint64_t wanted, std::uint64_t also) {
                return goal_of(own.site, wanted == also && is_own_goal(own, wanted) ? wanted : 0);
            };
            operands_.push_back(
                {own, own.first, other.first, own.second, goal(own.second, other.second)});
            if (!own.second_is_constant)
                operands_.push_back(
                    {own, own.second, other.second, own.first, goal(own.first, other.first)});
        }
    }

    /// Sizes, offsets and addresses are too many to be a goal each.
    [[nodiscard]] bool is_own_goal(const Compares::Numbers& compare, std::uint64_t wanted) const {
        return compare.second_is_constant || compare.width == 1 ||
               (wanted > std::max<std::size_t>(UINT8_MAX, 4 * plain_.input.size()) &&
                wanted <= UINT32_MAX);
    }

    void index_steps() {
        constexpr std::size_t kReach = 2048;
        const std::size_t size = std::min(plain_.input.size(), kReach);
        for (const Encoding encoding :
             {Encoding{1, false}, {2, false}, {2, true}, {4, false}, {4, true}}) {
            for (std::size_t at = 0; at + encoding.size <= size; ++at) {
                const std::uint64_t step =
                    encoding.load(&coloured_.input[at]) - encoding.load(&plain_.input[at]);
                if (step != 0) steps_.try_emplace(step_key(step, encoding.size), at, encoding);
            }
        }
    }

    static std::uint64_t step_key(std::uint64_t step, std::size_t size) {
        return (step << (64 - (8 * size))) | size;
    }

    /// How many bytes from `at` on are those of both patterns.
    [[nodiscard]] std::size_t match_at(std::size_t at, ByteView plain, ByteView coloured) const {
        std::size_t size = 0;
        while (size < plain.size() && at + size < plain_.input.size() &&
               plain_.input[at + size] == plain[size] &&
               coloured_.input[at + size] == coloured[size]) {
            ++size;
        }
        return size;
    }

    /// The first few where at least `least` bytes match.
    [[nodiscard]] std::vector<std::size_t> places_of(ByteView plain, ByteView coloured,
                                                     std::size_t least) const {
        // By the rarest byte, since binary files are full of zeroes.
        const auto count_of = [&](std::uint8_t byte) { return positions_[byte].size(); };
        const std::size_t anchor =
            std::ranges::min_element(coloured.first(least), {}, count_of) - coloured.begin();
        std::vector<std::size_t> places;
        for (const std::size_t at : positions_[coloured[anchor]]) {
            if (at >= anchor && match_at(at - anchor, plain, coloured) >= least)
                places.push_back(at - anchor);
            if (places.size() == most_places_) break;
        }
        return places;
    }

    void add(const Operand& operand, Patch patch, bool is_sure, bool is_exact) {
        found.push_back({std::move(patch), operand.compare.site, operand.compare.turn, operand.goal,
                         is_sure, is_exact});
    }

    void replace_string(const Compares::Strings& call, ByteView plain, ByteView coloured,
                        ByteView wanted, bool is_constant) {
        const std::size_t own_size = up_to_zero(coloured).size();
        const std::size_t least =
            std::min({own_size, std::size_t{call.length != 0 ? call.length : 4U}, std::size_t{4}});
        if (least == 0) return;
        const bool is_sure = !std::ranges::equal(plain.first(least), coloured.first(least));
        const ByteView text = up_to_zero(wanted);
        const bool is_keyword =
            is_constant && text.size() >= 2 && text.size() <= 32 &&
            std::ranges::all_of(text, [](int each) { return std::isprint(each) != 0; });
        for (const std::size_t at : places_of(plain, coloured, least)) {
            const auto add_text = [&](std::size_t removed, ByteView bytes) {
                if (bytes.empty() ||
                    (removed == bytes.size() && std::ranges::equal(bytes, plain.first(removed))))
                    return;
                found.push_back({{at, removed, {bytes.begin(), bytes.end()}},
                                 call.site,
                                 call.turn,
                                 goal_of(call.site, is_keyword ? hash_bytes(text) : 0),
                                 is_sure || is_keyword,
                                 false,
                                 is_keyword && bytes.size() == text.size()});
            };
            add_text(call.length, wanted.first(call.length));
            if (!is_keyword && !(is_sure && is_constant)) continue;
            add_text(text.size(), text);
            add_text(std::min(match_at(at, plain, coloured), own_size), text);
            if (text.size() < wanted.size())
                add_text(text.size() + 1, wanted.first(text.size() + 1));
        }
    }

    const Observed& plain_;
    const Observed& coloured_;
    std::size_t most_places_;
    std::vector<Operand> operands_;
    /// Where each byte value is in the coloured input.
    std::array<std::vector<std::size_t>, 256> positions_;
    /// The first number that the colouring has changed by each amount.
    std::unordered_map<std::uint64_t, std::pair<std::size_t, Encoding>> steps_;
};

}  // namespace

std::vector<Replacement> find_replacements(const Observed& plain, const Observed& coloured) {
    Finder finder(plain, coloured);
    finder.for_each_operand([&](const Finder::Operand& operand) {
        finder.replace_binary(operand);
        finder.replace_decimal(operand);
        finder.replace_size(operand);
        finder.continue_keyword(operand);
    });
    finder.join_neighbours();
    finder.replace_strings();
    finder.for_each_operand(
        [&](const Finder::Operand& operand) { finder.replace_shifted(operand); });
    return std::move(finder.found);
}

std::vector<Replacement> find_binary_replacements(const Observed& observed,
                                                  std::size_t most_places) {
    Finder finder(observed, observed, most_places);
    finder.for_each_operand(
        [&](const Finder::Operand& operand) { finder.replace_binary(operand); });
    return std::move(finder.found);
}

std::vector<Replacement> find_decimal_replacements(const Observed& observed) {
    Finder finder(observed, observed);
    finder.for_each_operand(
        [&](const Finder::Operand& operand) { finder.replace_decimal(operand); });
    return std::move(finder.found);
}

}  // namespace branchfuzz
