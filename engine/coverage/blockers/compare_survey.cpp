#include "engine/coverage/blockers/compare_survey.h"

#include <set>

#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

using ValueSets = std::array<std::set<std::uint64_t>, 2>;

Bytes compared_part(const Bytes& memory, std::uint8_t length) {
    const auto end = length != 0 && length <= memory.size() ? memory.begin() + length
                                                            : std::ranges::find(memory, 0);
    return {memory.begin(), end};
}

std::uint64_t digest_of(const std::set<std::uint64_t>& values) {
    constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
    std::uint64_t digest = 0;
    for (const std::uint64_t value : values) digest = (digest + value + 1) * kOdd;
    return digest;
}

}  // namespace

void CompareSurvey::run(Tracer& tracer, ByteView input, Duration timeout, Purpose purpose) {
    purpose_ = purpose;
    tracer.run({&input, 1}, timeout, *this);
}

/// `add(entry, site, seen, values)` takes in one execution. `seen` is null unless its values are
/// kept.
template <typename Entry, typename Add>
void CompareSurvey::take(const std::vector<Entry>& entries, Add add) {
    for (auto entry = entries.begin(); entry != entries.end();) {
        const std::uint32_t number = entry->site;
        const auto end = std::find_if(entry, entries.end(),
                                      [&](const Entry& each) { return each.site != number; });
        const std::span<const Entry> executions(std::exchange(entry, end), end);
        if (number >= numbered_.size() || numbered_[number] == nullptr) continue;
        Site& site = *numbered_[number];
        ValueSets values;
        for (const Entry& each : executions)
            add(each, site, purpose_ == Purpose::corpus ? &site.seen : nullptr, values);
        const Digests digests{digest_of(values[0]), digest_of(values[1])};
        const Digests first = site.first.value_or(digests);
        site.first = first;
        site.is_unstable = site.is_unstable || (purpose_ == Purpose::repeat && digests != first);
        for (const std::size_t side : {0, 1})
            site.seen.varies[side] |= !site.is_unstable && digests[side] != first[side];
    }
}

void CompareSurvey::on_compares(Compares&& compares) {
    const Compares given = std::move(compares);
    for (const Edge& site : given.sites.subspan(std::min(numbered_.size(), given.sites.size()))) {
        const auto found = sites_.find(site.from);
        numbered_.push_back(found != sites_.end() ? &found->second : nullptr);
    }
    take(given.numbers,
         [&](const Compares::Numbers& numbers, const Site&, SeenOperands* seen, ValueSets& values) {
             for (const std::size_t side : {0, 1}) {
                 const std::uint64_t value = side == 0 ? numbers.first : numbers.second;
                 if (seen != nullptr) seen->numbers[side].add(value);
                 values[side].insert(addresses_.holds(value, numbers.width) ? 0 : value);
             }
         });
    take(given.strings, [](const Compares::Strings& strings, const Site& site, SeenOperands* seen,
                           ValueSets& values) {
        for (const std::size_t side : {0, 1}) {
            const Bytes value = compared_part(side == 0 ? strings.first : strings.second,
                                              site.takes_length ? strings.length : 0);
            if (seen != nullptr) seen->strings[side].add(value);
            values[side].insert(hash_bytes(value));
        }
    });
}

}  // namespace branchfuzz
