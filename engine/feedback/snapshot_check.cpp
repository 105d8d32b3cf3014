#include "engine/feedback/snapshot_check.h"

#include <algorithm>

#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

struct Digester final : TraceSink {
    [[nodiscard]] Wants wants() const override { return Wants::counts(Wants::StartUp::included); }
    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        if (outcome.kind != Outcome::Kind::exited) return false;
        RunDigest& digest = digests.emplace_back(RunDigest{outcome.status});
        // A sum, since one edge may have several counters.
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] != 0)
                digest.edges += run.counts[i] * XXH3_64bits(&run.edges[i], sizeof(Edge));
        }
        return true;
    }

    std::vector<RunDigest> digests;
};

/// Up to the first that does not exit.
std::vector<RunDigest> digests_of(Tracer& tracer, std::span<const ByteView> inputs,
                                  Duration timeout) {
    Digester digester;
    tracer.run(inputs, timeout, digester);
    return digester.digests;
}

}  // namespace

SnapshotCheck::SnapshotCheck(Tracer& restored, ByteView seed, Duration timeout)
    : inputs_{{seed.begin(), seed.end()}},
      timeout_(std::min<Duration>(timeout, std::chrono::seconds(1))) {
    constexpr Duration kSlow = std::chrono::milliseconds(250);
    const Tracer::Description description = restored.describe();
    ignores_status_ = description.follows_child;
    if (description.start_up_time <= kSlow)
        inputs_.emplace_back(seed.begin(), seed.begin() + (std::ssize(seed) / 2));
    const auto start = std::chrono::steady_clock::now();
    do {
        restored_.push_back(run_round(restored));
        restored_.push_back(run_round(restored));
    } while (restored_.size() < 4 && std::chrono::steady_clock::now() - start < kSlow);
}

bool SnapshotCheck::differs_from(Tracer& fresh) const {
    const Round expected = run_round(fresh);
    const auto differs = [&](Round round) {
        round.resize(std::min(round.size(), expected.size()));
        return round != expected;
    };
    // Once may be the machine's doing.
    return std::ranges::count_if(restored_, differs) > 1 && !differs(run_round(fresh)) &&
           !differs(run_round(fresh));
}

SnapshotCheck::Round SnapshotCheck::run_round(Tracer& tracer) const {
    Round round =
        digests_of(tracer, std::vector<ByteView>(inputs_.begin(), inputs_.end()), timeout_);
    for (RunDigest& digest : round) digest.status = ignores_status_ ? 0 : digest.status;
    return round;
}

bool give_same_runs(Tracer& first, Tracer& second, std::span<const ByteView> inputs,
                    Duration timeout) {
    const std::vector<RunDigest> expected = digests_of(first, inputs, timeout);
    return !expected.empty() && digests_of(second, inputs, timeout) == expected;
}

}  // namespace branchfuzz
