#include "tracer/sources/compare_reader.h"

namespace branchfuzz {

Compares read_compares(const abi::EdgeSlots& edges, const abi::CompareLog& log,
                       std::span<const Edge> sites) {
    using abi::CompareLog;
    Compares compares{.sites = sites};
    for (std::uint32_t site = 0; site < std::min(edges.size(), CompareLog::kCapacity); ++site) {
        const std::uint32_t turns = edges.counters[site] / CompareLog::kStep;
        if (turns == 0) continue;
        const std::uint32_t form = edges.slots[site].to.offset;
        const auto width =
            static_cast<std::uint8_t>(std::min(form % CompareLog::kSecondIsConstant, 8U));
        const CompareLog::Record& record = log.records[site];
        if (width == 0) {
            for (std::uint32_t turn = 0; turn < std::min<std::size_t>(turns, record.calls.size());
                 ++turn) {
                const CompareLog::Call& call = record.calls[turn];
                if (!call.is_valid) continue;
                compares.strings.push_back({site,
                                            turn,
                                            std::min<std::uint8_t>(call.length, call.first.size()),
                                            {call.first.begin(), call.first.end()},
                                            {call.second.begin(), call.second.end()}});
            }
            continue;
        }
        const std::uint64_t mask = ~std::uint64_t{0} >> (64 - (8 * width));
        const std::uint32_t kept = record.numbers.first.size();
        for (std::uint32_t turn = turns - std::min(turns, kept); turn < turns; ++turn) {
            compares.numbers.push_back({site, turn, width, form >= CompareLog::kSecondIsConstant,
                                        record.numbers.first[turn % kept] & mask,
                                        record.numbers.second[turn % kept] & mask});
        }
    }
    return compares;
}

}  // namespace branchfuzz
