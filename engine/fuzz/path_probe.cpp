#include "engine/fuzz/path_probe.h"

namespace branchfuzz {

void PathProbe::run_original() {
    const ByteView input = std::exchange(original_, {});
    if (input.empty()) return;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome&, const EdgeCounts& run) {
        bitmap_ = runner_.bitmap().bitmap();
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] != 0) counts_.emplace_back(i, run.counts[i]);
        }
    });
}

std::vector<bool> PathProbe::select(std::span<const Mutant> variants,
                                    const std::function<bool(const BitmapReader&)>& is_wanted) {
    run_original();
    std::vector<bool> chosen(variants.size());
    if (bitmap_.empty()) return chosen;
    runner_.screen(variants, [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
        chosen[index] = outcome.trace_whole && is_wanted(runner_.bitmap());
    });
    return chosen;
}

std::vector<bool> PathProbe::same_buckets(std::span<const Mutant> variants) {
    return select(variants, [&](const BitmapReader& run) { return run.equals(bitmap_); });
}

std::vector<bool> PathProbe::has_buckets(std::span<const Mutant> variants) {
    return select(variants, [&](const BitmapReader& run) {
        return std::ranges::mismatch(bitmap_, run.bitmap(), [](Buckets own, Buckets other) {
                   return own == 0 || (own & other) != 0;
               }).in1 == bitmap_.end();
    });
}

std::vector<double> PathProbe::losses(std::span<const Mutant> variants,
                                      std::vector<Mutant>& novel) {
    run_original();
    std::vector<double> lost(variants.size(), static_cast<double>(counts_.size()));
    runner_.screen(variants, [&](std::size_t index, const Outcome&, const EdgeCounts& run) {
        if (runner_.bitmap().has_news()) novel.push_back(variants[index]);
        lost[index] = 0;
        for (const auto& [edge, count] : counts_) {
            const std::uint32_t now = edge < run.counts.size() ? run.counts[edge] : 0;
            if (now < count) lost[index] += static_cast<double>(count - now) / count;
        }
    });
    return lost;
}

}  // namespace branchfuzz
