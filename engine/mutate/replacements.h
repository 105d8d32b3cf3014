#pragma once

#include <cstdint>
#include <vector>

#include "engine/edit/patch.h"
#include "tracer/model/compares.h"

namespace branchfuzz {

/// An input, and what the target compared when it ran.
struct Observed {
    Bytes input;
    Compares compares;
};

/// A change that may make a compare come out the other way.
struct Replacement {
    Patch patch;
    std::uint32_t site = 0;
    std::uint32_t turn = 0;
    /// Stands for the site and the value that it wants, if that is always the same.
    std::uint64_t goal = 0;
    /// The operand changed with these bytes, so they are surely where it comes from.
    bool is_sure = false;
    /// It gives the other operand itself, and not a neighbour.
    bool is_exact = true;
    /// The other operand is a text that the input had no part in.
    bool is_keyword = false;
};

/// Finds the bytes that each operand came from, and puts the other operand there: in both byte
/// orders, in each width, off by one, shifted as by a switch, as decimal text, or as a string. If
/// an operand is the size, it changes the size.
///
/// `coloured` has the size of `plain` and takes the same path, with as many bytes as possible
/// changed at random. An operand must match at the same place in both. They may be the same.
std::vector<Replacement> find_replacements(const Observed& plain, const Observed& coloured);

/// Only those for binary numbers, at up to `most_places` places of each operand.
std::vector<Replacement> find_binary_replacements(const Observed& observed,
                                                  std::size_t most_places);
/// Only those for decimal text.
std::vector<Replacement> find_decimal_replacements(const Observed& observed);

/// The logged executions of one instruction, in order.
inline std::span<const Compares::Numbers> turns_of(const Compares& compares, std::uint32_t site) {
    return std::ranges::equal_range(compares.numbers, site, {}, &Compares::Numbers::site);
}

/// The same execution of the same instruction as `like`, among another run's compares; or null.
template <typename Compare>
const Compare* find_turn(const std::vector<Compare>& compares, const Compare& like) {
    const auto key = [](const Compare& each) { return std::pair(each.site, each.turn); };
    const auto found = std::ranges::lower_bound(compares, key(like), {}, key);
    return found != compares.end() && key(*found) == key(like) ? &*found : nullptr;
}

}  // namespace branchfuzz
