#include "engine/fuzz/trimmer.h"

#include "engine/edit/message_list.h"
#include "engine/fuzz/path_probe.h"
#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

constexpr Buckets kAnyBucket = 0xff;

Reducer reducer_of(Mutant& input, PathProbe& probe) {
    const auto keeps = [&probe](std::span<const Mutant> shorter) {
        std::vector<bool> kept = probe.has_buckets(shorter);
        for (std::size_t i = 0; i < shorter.size(); ++i)
            kept[i] = kept[i] && !shorter[i].data.empty();
        return kept;
    };
    return {input, keeps, most_variants(4 * input.data.size())};
}

}  // namespace

Bitmap Trimmer::what_to_keep(Bitmap bitmap, const Profile& profile) const {
    // A server's earlier messages set up what later mutants need.
    if (state_.options.takes_messages) return bitmap;
    const std::vector<Novelty> novelties = state_.coverage.judge_each(profile);
    if (std::ranges::count(novelties, Novelty::new_edge) == 0) return bitmap;
    auto novelty = novelties.begin();
    for (Buckets& buckets : bitmap) {
        if (buckets == 0) continue;
        if (*novelty != Novelty::new_count)
            buckets = *novelty == Novelty::new_edge ? kAnyBucket : 0;
        ++novelty;
    }
    return bitmap;
}

/// Three levels take 14 runs or more, which a slow program spends better on mutants.
unsigned Trimmer::levels_for(const Find& find) const {
    const Duration run_time = state_.options.must_repeat ? Duration{} : runner_.run_time();
    if (run_time >= std::chrono::milliseconds(100) || !state_.options.trims) return 0;
    return find.novelty == Novelty::new_edge && run_time < std::chrono::milliseconds(5) ? 3 : 1;
}

void Trimmer::trim(Find& find, Bitmap kept) {
    const unsigned levels = levels_for(find);
    if (levels == 0) return;
    if (state_.options.takes_messages) drop_repeats(find, kept);
    PathProbe probe(runner_, std::move(kept));
    Mutant shorter = find.input;
    Reducer reducer = reducer_of(shorter, probe);
    mutators_.trim(reducer, levels);
    if (shorter.data != find.input.data) adopt(shorter, find);
}

/// Every message adds to the counts of a server's loop, so none could go if all buckets had to
/// stay. A list with a new edge need keep only its edges.
void Trimmer::drop_repeats(Find& find, Bitmap& kept) {
    Bitmap edges = kept;
    if (find.novelty == Novelty::new_edge)
        std::ranges::replace_if(edges, std::identity(), kAnyBucket);
    PathProbe probe(runner_, std::move(edges));
    Mutant shorter = find.input;
    Reducer reducer = reducer_of(shorter, probe);
    if (drop_messages(reducer) && adopt(shorter, find)) kept = runner_.bitmap().bitmap();
}

bool Trimmer::adopt(const Mutant& shorter, Find& find) {
    const ByteView input = shorter.data;
    bool has_exited = false;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
        if (!outcome.trace_whole) return;
        has_exited = true;
        find.input = shorter;
        find.profile = runner_.bitmap().profile();
        find.profile.cost = cost_of(counts);
        find.duration = std::min(find.duration, outcome.duration);
        state_.coverage.add(find.profile);
    });
    return has_exited;
}

}  // namespace branchfuzz
