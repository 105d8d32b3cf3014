#pragma once

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Why snapshots are given up when this check fails. It continues "because".
constexpr const char* kSnapshotsDiffer =
    "its runs from a snapshot take other edges than fresh ones";

/// Compares runs from a snapshot with `fresh` ones, on `seed` and, unless the program is slow to
/// start, on its first half. True if they differ although the fresh ones repeat. `restored` must
/// have been started.
bool do_snapshots_differ(Tracer& restored, Tracer& fresh, ByteView seed, Duration timeout);

/// Whether two tracers of one program give the same endings, edges and counts, up to the first
/// input that does not exit. Each must do so on one at least.
bool give_same_runs(Tracer& first, Tracer& second, std::span<const ByteView> inputs,
                    Duration timeout);

}  // namespace branchfuzz
