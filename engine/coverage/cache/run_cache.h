/// Spares a second question about a corpus its runs.
///
/// An entry's name is a hash of all that is known before the work: the target, and the inputs'
/// content. Its footprint has what only the work can tell: the paths that the target has used.
#pragma once

#include "engine/coverage/cache/kept_runs.h"

namespace branchfuzz {

/// What makes the runs that the cache lacks.
class RunMaker {
public:
    /// All that decides a run, but for its input and the paths that it uses. Empty if that is not
    /// known, and then nothing is kept.
    [[nodiscard]] virtual std::string key() const = 0;
    /// Does what must come before any run, which may change the key.
    virtual void prepare() = 0;
    /// As `CorpusRunner::run`, with arrivals. No copy of the target is left afterwards.
    virtual std::vector<InputResult> make_runs(const std::vector<InputFile>& files,
                                               const RunReader& reader, RunFindings& findings) = 0;

protected:
    ~RunMaker() = default;
};

class RunCache {
public:
    /// Whether what has been kept is used, or only replaced.
    enum class Earlier : bool { used, replaced };

    /// `used` must hear of every copy of the target.
    RunCache(CacheFolder folder, std::shared_ptr<UsedPaths> used, Earlier earlier)
        : folder_(std::move(folder)), used_(std::move(used)), earlier_(earlier) {}

    /// The text that is kept for `key`, if any. The messages that came with it are given again.
    [[nodiscard]] std::optional<std::string> recall(std::string_view key) const;
    /// Calls `make`, which may run the target, and keeps its text if all that it has used is known.
    std::string renew(std::string_view key, const std::function<std::string()>& make,
                      LogCopy::Original messages = LogCopy::Original::printed);

    struct Question {
        const std::vector<InputFile>& files;
        std::size_t largest_input;
        Arrivals arrivals;
        const RunReader& reader;
    };
    struct Answer {
        std::vector<InputResult> results;
        std::vector<std::string> modules_seen;
        /// Stands for these very runs, if they are in the cache.
        std::optional<std::uint64_t> checksum;
    };
    /// As `CorpusRunner::run`. It uses the kept runs of this corpus, or of one that it has grown
    /// from, and has `maker` make the rest. An input whose run a busy machine may have ended is
    /// tried again, and that run is used only if it ends the same way.
    Answer run(const Question& question, RunMaker& maker, ModuleSet& modules);

private:
    CacheFolder folder_;
    std::shared_ptr<UsedPaths> used_;
    Earlier earlier_;
};

}  // namespace branchfuzz
