#include "engine/mutate/look_ups.h"

#include <set>

namespace branchfuzz {

std::vector<Bytes> LookUps::solve(const Observed& plain, const Observed& coloured,
                                  std::span<const Replacement> explained, bool may_learn,
                                  const Observe& observe) {
    constexpr unsigned kMostTries = 3;
    constexpr std::size_t kMostSolved = 4;
    std::set<std::uint32_t> done;
    for (const Replacement& each : explained) {
        if (each.is_sure) done.insert(each.site);
    }
    std::vector<Bytes> inputs;
    for (const Compares::Numbers& own : plain.compares.numbers) {
        const Compares::Numbers* other = find_turn(coloured.compares.numbers, own);
        if (other == nullptr || own.first == own.second ||
            (own.first == other->first) == (own.second == other->second) ||
            !done.insert(own.site).second || tries_[own.site] >= kMostTries)
            continue;
        const bool is_first = own.first != other->first;
        const Goal goal{own, is_first, is_first ? other->first : other->second};
        std::optional<Bytes> solved = use_tables(goal, plain, coloured, observe);
        if (!solved && std::exchange(may_learn, false)) {
            const std::size_t at = find_byte(goal, plain, coloured, observe);
            if (at < plain.input.size() && learn(goal, plain.input, at, observe))
                solved = use_tables(goal, plain, coloured, observe);
            if (!solved) tries_[own.site] = kMostTries;
        }
        if (!solved) continue;
        ++tries_[own.site];
        inputs.push_back(std::move(*solved));
        if (inputs.size() == kMostSolved) break;
    }
    return inputs;
}

/// The one byte that gives the operand its coloured value; else the input's size.
std::size_t LookUps::find_byte(const Goal& goal, const Observed& plain, const Observed& coloured,
                               const Observe& observe) {
    Stretch open{0, plain.input.size()};
    while (open.size() > 1) {
        const Stretch half{open.start, open.start + (open.size() / 2)};
        Bytes mixed = plain.input;
        std::ranges::copy(half.in(coloured.input), &mixed[half.start]);
        const Observed observed = observe(std::move(mixed));
        const Compares::Numbers* seen = find_turn(observed.compares.numbers, goal.compare);
        if (seen != nullptr && goal.operand_of(*seen) == goal.coloured) {
            open = half;
        } else if (seen != nullptr && goal.operand_of(*seen) == goal.operand_of(goal.compare)) {
            open.start = half.end;
        } else {
            return plain.input.size();
        }
    }
    return open.start;
}

bool LookUps::learn(const Goal& goal, Bytes input, std::size_t at, const Observe& observe) {
    constexpr std::size_t kMostTables = 16;
    constexpr std::uint64_t kUnknown = UINT64_MAX;
    Table table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
        input[at] = byte;
        const Observed observed = observe(input);
        const Compares::Numbers* seen = find_turn(observed.compares.numbers, goal.compare);
        table[byte] = seen != nullptr ? goal.operand_of(*seen) : kUnknown;
    }
    if (std::ranges::count(table, goal.wanted_by(goal.compare)) == 0) return false;
    if (tables_.size() == kMostTables) tables_.pop_back();
    tables_.push_front(table);
    return true;
}

std::optional<Bytes> LookUps::use_tables(const Goal& goal, const Observed& plain,
                                         const Observed& coloured, const Observe& observe) const {
    for (const Table& table : tables_) {
        if (std::ranges::count(table, goal.wanted_by(goal.compare)) == 0) continue;
        for (std::size_t at = 0; at < plain.input.size(); ++at) {
            if (table[plain.input[at]] == goal.operand_of(goal.compare) &&
                table[coloured.input[at]] == goal.coloured)
                return follow(goal, table, plain.input, at, observe);
        }
    }
    return std::nullopt;
}

/// In a loop, each later turn of the compare looks at the next byte.
Bytes LookUps::follow(const Goal& goal, const Table& table, Bytes input, std::size_t at,
                      const Observe& observe) {
    for (Compares::Numbers compare = goal.compare; at < input.size(); ++at) {
        const auto* const byte = std::ranges::find(table, goal.wanted_by(compare));
        if (byte == table.end() || table[input[at]] != goal.operand_of(compare)) break;
        input[at] = byte - table.begin();
        ++compare.turn;
        const Observed observed = observe(input);
        const Compares::Numbers* next = find_turn(observed.compares.numbers, compare);
        if (next == nullptr) break;
        compare = *next;
    }
    return input;
}

}  // namespace branchfuzz
