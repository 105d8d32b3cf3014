/// What the verbs that run a whole corpus share.
#pragma once

#include <string>
#include <vector>

#include "engine/cli/target_options.h"
#include "engine/coverage/cache/run_cache.h"

namespace branchfuzz {

/// Throws an Error if there is no file at `path` or below it.
std::vector<InputFile> list_corpus(const fs::path& path);

struct CorpusRunOptions {
    void add_to(OptionParser& parser);

    /// The text of -j.
    std::string workers;
    bool run_again = false;
};

/// Gives the runs of a command's corpora. They come from the cache where that has them, and from
/// the target otherwise.
class CorpusRuns final : private RunMaker {
public:
    /// `places` are the paths of the corpora, in which nothing is written.
    CorpusRuns(Target& target, ModuleSet& modules, CorpusRunOptions options,
               const std::vector<fs::path>& places);

    /// Must come first. It is `settle_target`, which is put off if the cache knows its result.
    void settle(const std::vector<InputFile>& files);

    /// As `CorpusRunner::run`. Throws an Error if no input was traced, and warns if the program
    /// ignored its input.
    std::vector<InputResult> run(const std::vector<InputFile>& files, Arrivals arrivals,
                                 const RunReader& reader);

    /// After all runs. Throws an Error if a --module has matched nothing.
    void check_modules() const { target_.check_modules(modules_seen_); }

    /// As `RunOrigin::remember`, for the corpus that was run last. The target is settled for
    /// `make`.
    std::string remember(std::string_view name, const std::function<std::string()>& make);

private:
    [[nodiscard]] std::string key() const override;
    void prepare() override;
    std::vector<InputResult> make_runs(const std::vector<InputFile>& files, const RunReader& reader,
                                       RunFindings& findings) override {
        return run_target(files, Arrivals::with, reader, findings.modules_seen);
    }

    std::string settle_now();
    std::vector<InputResult> run_target(const std::vector<InputFile>& files, Arrivals arrivals,
                                        const RunReader& reader, Words& modules_seen);

    Target& target_;
    ModuleSet& modules_;
    CorpusRunOptions options_;
    /// Null if nothing is kept or used.
    std::unique_ptr<RunCache> cache_;
    /// The inputs that the target is settled on, and the key under which the result is kept.
    const std::vector<InputFile>* sampled_ = nullptr;
    std::string settling_key_;
    bool is_settled_ = false;
    /// The key of the settled target. Empty if its runs are not for the cache.
    std::string settled_key_;
    std::size_t largest_input_ = 0;
    /// Stands for the last corpus and its runs. Empty unless those are in the cache.
    std::string corpus_key_;
    Words modules_seen_;
};

}  // namespace branchfuzz
