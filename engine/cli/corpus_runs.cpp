#include "engine/cli/corpus_runs.h"

#include <algorithm>

#include "engine/cli/target_key.h"
#include "engine/cli/target_trial.h"
#include "engine/cli/verbs.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

std::optional<CacheFolder> open_cache_folder(const std::vector<fs::path>& corpora) {
    const fs::path ours = user_folder("XDG_CACHE_HOME", ".cache");
    std::error_code ignored;
    const fs::path folder = fs::weakly_canonical(ours / "runs", ignored);
    const auto holds_it = [&](const fs::path& corpus) {
        return !corpus.empty() && is_within(folder, fs::canonical(corpus, ignored));
    };
    if (ours.empty() || folder.empty() || std::ranges::any_of(corpora, holds_it))
        return std::nullopt;
    return CacheFolder::open(folder);
}

std::size_t room_for_inputs(const std::vector<InputFile>& files) {
    // The input in a crash record may be larger than the record.
    std::size_t largest = Placement{}.largest_input;
    for (const InputFile& file : files)
        largest = std::max(largest, std::min(file.size, kLargestInput));
    return largest;
}

void check_runs(const std::vector<InputResult>& results, const Target& target) {
    std::vector<const Outcome*> outcomes;
    for (const InputResult& result : results) {
        if (result.outcome) outcomes.push_back(&*result.outcome);
    }
    if (outcomes.empty())
        throw Error("none of the inputs could be read.\nGive -i files that you can read.");
    if (std::ranges::all_of(
            outcomes, [](const Outcome* each) { return each->kind == Outcome::Kind::refused; }))
        throw Error("{}", outcomes.front()->refusal);
    if (std::ranges::none_of(outcomes, &Outcome::input_touched))
        warn(target.ignored_input_message());
}

}  // namespace

std::vector<InputFile> list_corpus(const fs::path& path) {
    std::vector<InputFile> files = list_inputs(path);
    if (files.empty())
        throw Error("{} holds no input.\nGive a folder with files in it.", shown(path));
    return files;
}

void CorpusRunOptions::add_to(OptionParser& parser) {
    parser.add_value("-j,--workers", "N", workers, "How many run at once; by default, one a core");
    parser.add_flag("--run-again", run_again,
                    "Run the inputs even if their earlier runs still hold");
}

CorpusRuns::CorpusRuns(Target& target, ModuleSet& modules, CorpusRunOptions options,
                       const std::vector<fs::path>& places)
    : target_(target), modules_(modules), options_(std::move(options)) {
    // A bad -j is refused even if nothing has to run.
    parse_workers(options_.workers);
    std::optional<CacheFolder> folder =
        has_repeatable_runs(target) ? open_cache_folder(places) : std::nullopt;
    if (!folder) return;
    target.spec.used_paths = std::make_shared<UsedPaths>();
    cache_ = std::make_unique<RunCache>(
        std::move(*folder), target.spec.used_paths,
        options_.run_again ? RunCache::Earlier::replaced : RunCache::Earlier::used);
}

void CorpusRuns::settle(const std::vector<InputFile>& files) {
    sampled_ = &files;
    if (!cache_) {
        settle_now();
        return;
    }
    settling_key_ = "settling " + key_of_target(target_, Placement{}.largest_input);
    for (const Bytes& sample : samples_of(files))
        settling_key_ += fmt::format(" {}", hash_bytes(sample));
    const std::optional<std::string> kept = cache_->recall(settling_key_);
    settled_key_ = kept ? *kept : cache_->renew(settling_key_, [this] { return settle_now(); });
}

std::string CorpusRuns::settle_now() {
    settle_target(target_, *sampled_);
    is_settled_ = true;
    return has_repeatable_runs(target_) && cache_
               ? key_of_target(target_, Placement{}.largest_input)
               : "";
}

void CorpusRuns::prepare() {
    if (is_settled_) return;
    // Its messages have been given from the cache.
    settled_key_ =
        cache_->renew(settling_key_, [this] { return settle_now(); }, LogCopy::Original::dropped);
}

std::string CorpusRuns::key() const {
    return settled_key_.empty() ? "" : fmt::format("runs {} {}", settled_key_, largest_input_);
}

std::vector<InputResult> CorpusRuns::run(const std::vector<InputFile>& files, Arrivals arrivals,
                                         const RunReader& reader) {
    largest_input_ = room_for_inputs(files);
    RunCache::Answer answer;
    if (cache_ && !settled_key_.empty()) {
        answer = cache_->run({files, largest_input_, arrivals, reader}, *this, modules_);
    } else {
        prepare();
        answer.results = run_target(files, arrivals, reader, answer.modules_seen);
    }
    std::ranges::move(answer.modules_seen, std::back_inserter(modules_seen_));
    check_runs(answer.results, target_);

    corpus_key_.clear();
    if (answer.checksum) {
        corpus_key_ = fmt::format("{} {}", key(), *answer.checksum);
        for (const InputResult& result : answer.results)
            corpus_key_ +=
                fmt::format("\n{:x} {}", result.hash, as_field(result.file.path.native()));
    }
    return std::move(answer.results);
}

std::string CorpusRuns::remember(std::string_view name, const std::function<std::string()>& make) {
    if (!cache_ || corpus_key_.empty()) {
        prepare();
        return make();
    }
    const std::string key = fmt::format("{}\n{}", corpus_key_, name);
    if (std::optional<std::string> text = cache_->recall(key)) return std::move(*text);
    prepare();
    return cache_->renew(key, make);
}

std::vector<InputResult> CorpusRuns::run_target(const std::vector<InputFile>& files,
                                                Arrivals arrivals, const RunReader& reader,
                                                Words& modules_seen) {
    CorpusRunner runner{.largest_input = largest_input_, .timeout = trial_timeout(target_)};
    const std::vector<int> cores = target_.worker_cores(options_.workers, files.size());
    for (const int core : cores)
        runner.tracers.push_back(target_.make_tracer(
            modules_, {core, largest_input_, cores.size(), runner.tracers.size()}));
    std::vector<InputResult> results = runner.run(files, arrivals, reader);
    for (const auto& tracer : runner.tracers)
        std::ranges::move(tracer->modules_seen(), std::back_inserter(modules_seen));
    return results;
}

}  // namespace branchfuzz
