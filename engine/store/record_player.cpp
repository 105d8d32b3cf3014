#include "engine/store/record_player.h"

#include <utility>

namespace branchfuzz {
namespace {

struct EdgeTally final : BranchSink {
    explicit EdgeTally(bool with_arrivals) : arrivals(with_arrivals) {}

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            if (branch.is_edge()) count({branch.from, branch.to});
            if (branch.kind == BranchKind::ret) arrive(branch.to);
        }
        inside[thread] = !branches.back().to.is_outside();
    }

    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) {
            thread = event.number;
        } else if (event.kind != Event::Kind::entered) {
            inside[thread] = false;
        } else if (!std::exchange(inside[thread], true)) {
            arrive(event.location);
        }
    }

    void arrive(Location location) {
        if (arrivals && !location.is_outside()) count({{}, location});
    }
    void count(Edge edge) {
        const std::uint32_t index = edges.intern(edge);
        counts.resize(edges.size());
        ++counts[index];
    }

    bool arrivals;
    std::uint32_t thread = 0;
    std::map<std::uint32_t, bool> inside;
    DenseIndex<Edge> edges;
    std::vector<std::uint64_t> counts;
};

}  // namespace

std::map<Edge, std::uint64_t> count_edges(const CrashRecord& record, bool arrivals) {
    EdgeTally tally(arrivals);
    record.trace.play(tally);
    std::map<Edge, std::uint64_t> counts(record.edges.begin(), record.edges.end());
    for (std::size_t i = 0; i < tally.counts.size(); ++i)
        counts[tally.edges.keys()[i]] = tally.counts[i];
    return counts;
}

void play_crash_record(const fs::path& path, ModuleSet& modules, TraceSink& sink,
                       const fs::path& symfs) {
    CrashRecord record =
        read_crash_record(Spool::of_file(path), path, modules, find_same_build, symfs);
    record.outcome.input_touched = true;
    const TraceSink::Wants wants = sink.wants();
    if (record.origin == CrashRecord::Origin::none && (wants.order || record.edges.empty()))
        throw Error("{} holds no trace.\nRun the crash's input with -i.", shown(path));
    if (wants.order) {
        record.trace.play(sink);
        sink.on_run_end(0, record.outcome, {});
        return;
    }

    std::vector<Edge> edges;
    std::vector<std::uint64_t> left;
    for (const auto& [edge, count] : count_edges(record, wants.arrivals)) {
        edges.push_back(edge);
        left.push_back(count);
    }
    // A count that does not fit is spread over several runs.
    std::vector<std::uint32_t> counts(edges.size());
    std::size_t run = 0;
    do {
        for (std::size_t i = 0; i < edges.size(); ++i) {
            counts[i] = static_cast<std::uint32_t>(std::min<std::uint64_t>(left[i], UINT32_MAX));
            left[i] -= counts[i];
        }
    } while (sink.on_run_end(run++, record.outcome, {edges, counts}) &&
             std::ranges::any_of(left, [](std::uint64_t count) { return count != 0; }));
}

}  // namespace branchfuzz
