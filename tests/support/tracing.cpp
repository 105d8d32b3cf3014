#include "tests/support/tracing.h"

#include <fmt/core.h>
#include "tracer/sources/target_checks.h"

namespace branchfuzz::testing {

TargetSpec spec_for(const Words& command, Mode mode) {
    TargetSpec spec{.command = command, .base_folder = fs::current_path(), .mode = mode};
    check_runnable(spec);
    return spec;
}

Recorder& Recorder::run(Tracer& tracer, std::string_view input, Duration timeout) {
    branches.clear();
    events.clear();
    const ByteView bytes = as_bytes(input);
    tracer.run({&bytes, 1}, timeout, *this);
    return *this;
}

void Recorder::on_branches(std::span<const Branch> chunk) {
    branches.insert(branches.end(), chunk.begin(), chunk.end());
}

bool Recorder::on_run_end(std::size_t /*index*/, const Outcome& ended, const EdgeCounts& counts) {
    std::map<Edge, std::uint64_t> totals;
    for (const Branch& branch : branches) {
        if (branch.is_edge()) ++totals[{branch.from, branch.to}];
    }
    for (std::size_t i = 0; i < counts.counts.size(); ++i) {
        if (counts.counts[i] != 0) totals[counts.edges[i]] += counts.counts[i];
    }
    outcome = ended;
    edges.clear();
    for (const auto& [edge, count] : totals) {
        edges[modules_.describe(edge.from) + ' ' + modules_.describe(edge.to)] = count;
    }
    return true;
}

std::string Recorder::history() const {
    std::string text;
    for (const Branch& branch : branches) {
        text +=
            fmt::format("{} {} {} {}\n", modules_.describe(branch.from),
                        modules_.describe(branch.to), static_cast<int>(branch.kind), branch.length);
    }
    return text;
}

std::string differences(const EdgeMap& first, const EdgeMap& second) {
    constexpr std::size_t kEnough = 800;
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> both;
    for (const auto& [edge, count] : first) both[edge].first = count;
    for (const auto& [edge, count] : second) both[edge].second = count;
    std::string text;
    for (const auto& [edge, counts] : both) {
        if (counts.first == counts.second || text.size() > kEnough) continue;
        text += fmt::format("{}: {} against {}\n", edge, counts.first, counts.second);
    }
    return text;
}

}  // namespace branchfuzz::testing
