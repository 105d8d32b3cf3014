#pragma once

#include <array>
#include <deque>

#include "engine/mutate/checksums.h"

namespace branchfuzz {

/// Solves compares of a value that the target makes from one byte, as by a table.
///
/// It finds the byte by halving what differs between an input and its coloured twin, and the table
/// by logging a run for each value of that byte. The tables are kept, and serve other compares.
class LookUps {
public:
    /// Inputs that pass such compares. `explained` are the replacements that need no table. A new
    /// table is learned only if `may_learn`.
    std::vector<Bytes> solve(const Observed& plain, const Observed& coloured,
                             std::span<const Replacement> explained, bool may_learn,
                             const Observe& observe);

private:
    using Table = std::array<std::uint64_t, 256>;

    /// A failed compare, one of whose operands changes with the colouring.
    struct Goal {
        [[nodiscard]] std::uint64_t operand_of(const Compares::Numbers& each) const {
            return is_first ? each.first : each.second;
        }
        [[nodiscard]] std::uint64_t wanted_by(const Compares::Numbers& each) const {
            return is_first ? each.second : each.first;
        }

        const Compares::Numbers& compare;
        bool is_first;
        std::uint64_t coloured;
    };

    static std::size_t find_byte(const Goal& goal, const Observed& plain, const Observed& coloured,
                                 const Observe& observe);
    bool learn(const Goal& goal, Bytes input, std::size_t at, const Observe& observe);
    [[nodiscard]] std::optional<Bytes> use_tables(const Goal& goal, const Observed& plain,
                                                  const Observed& coloured,
                                                  const Observe& observe) const;
    static Bytes follow(const Goal& goal, const Table& table, Bytes input, std::size_t at,
                        const Observe& observe);

    std::deque<Table> tables_;
    std::map<std::uint32_t, unsigned> tries_;
};

}  // namespace branchfuzz
