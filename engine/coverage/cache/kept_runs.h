/// The runs of one corpus as an entry of the cache. Its pieces are a stream of runs (run_stream.h),
/// and its summary says whose they are.
#pragma once

#include "engine/coverage/cache/cache_folder.h"
#include "engine/coverage/cache/run_stream.h"
#include "tracer/base/log.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// What tells one input from another, whatever its name.
struct InputDigest {
    auto operator<=>(const InputDigest&) const = default;

    std::uint64_t size = 0;
    std::uint64_t hash = 0;
};

struct KeptRun {
    InputDigest digest;
    /// The input's position in its corpus, which tells the runs of duplicates apart.
    std::uint32_t input = 0;
    /// Set if a busy machine may have ended it, to the words that describe its outcome.
    std::string doubtful_outcome{};
};

/// What the runs of a corpus have shown, besides what each has done.
struct RunFindings {
    /// As `Tracer::modules_seen`.
    std::vector<std::string> modules_seen;
    std::vector<LogMessage> warnings{};
};

class KeptRuns {
public:
    /// Nothing if the entry is not one of runs.
    static std::optional<KeptRuns> of(CacheEntry entry);

    /// Adds the modules to `modules`, and calls `read` for each run with its position in `runs`.
    /// Throws DamagedRecord.
    void play(ModuleSet& modules, Arrivals arrivals,
              const std::function<void(std::size_t, const RunUnpacker&)>& read) const;

    CacheEntry entry;
    std::vector<KeptRun> runs{};
    RunFindings findings{};
    /// In the order of their numbers.
    std::vector<std::string> module_paths{};
};

/// Writes such an entry, and holds no more than a piece of it.
class RunKeeper {
public:
    RunKeeper(const CacheFolder& folder, const std::string& name) : draft_(folder, name) {}

    void add(const Run& run, KeptRun kept);
    /// Returns the entry's checksum if it is kept. It is not if some module that ran has no file.
    std::optional<std::uint64_t> finish(Footprint footprint, std::int64_t start,
                                        const RunFindings& findings, const ModuleSet& modules);

private:
    CacheDraft draft_;
    RunPacker packer_;
    Bytes piece_;
    std::vector<KeptRun> runs_;
};

void append_messages(Bytes& out, const std::vector<LogMessage>& messages);
/// Throws DamagedRecord.
std::vector<LogMessage> take_messages(ByteView& bytes);

}  // namespace branchfuzz
