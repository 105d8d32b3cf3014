#include "engine/coverage/cache/run_cache.h"

#include <numeric>

#include "engine/coverage/corpus_coverage.h"
#include "engine/coverage/parallel.h"
#include "engine/store/crash_inputs.h"
#include "engine/store/varint.h"
#include "tracer/base/dense_index.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

/// For each input; nothing for one that is skipped.
using Digests = std::vector<std::optional<InputDigest>>;

std::string name_for_key(ByteView key) {
    const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Digests digests_of(const std::vector<InputFile>& files, std::size_t largest_input) {
    Digests digests(files.size());
    const auto take = [&](std::size_t index) {
        if (const std::optional<Bytes> input = read_seed(files[index], largest_input))
            digests[index] = {files[index].size, hash_bytes(*input)};
    };
    {
        const LogCopy silence(LogCopy::Original::dropped);
        for_each_index(files.size(), take);
    }
    // The warnings are to come in order.
    for (std::size_t index = 0; index < files.size(); ++index) {
        if (!digests[index]) take(index);
    }
    return digests;
}

/// Digests with their positions, in order.
using SortedDigests = std::vector<std::pair<InputDigest, std::uint32_t>>;

SortedDigests sort_digests(const Digests& digests) {
    SortedDigests sorted;
    for (std::uint32_t input = 0; input < digests.size(); ++input) {
        if (const std::optional<InputDigest>& digest = digests[input])
            sorted.emplace_back(*digest, input);
    }
    std::ranges::sort(sorted);
    return sorted;
}

std::string name_for_corpus(const SortedDigests& corpus) {
    Bytes key;
    for (const auto& [digest, input] : corpus) {
        append_varint(key, digest.size);
        append_varint(key, digest.hash);
    }
    return name_for_key(key);
}

/// Kept runs, and for each the input of today's corpus that it stands for, if it is to be used.
struct EarlierRuns {
    [[nodiscard]] std::size_t count() const {
        return inputs.size() - std::ranges::count(inputs, std::optional<std::uint32_t>());
    }

    KeptRuns kept;
    std::vector<std::optional<std::uint32_t>> inputs;
    /// `kept` is no longer what its entry says.
    bool is_revised = false;
};

/// Nothing unless the corpus has every input of the entry, since the entry's findings are of all.
std::optional<EarlierRuns> match_runs(std::optional<CacheEntry> entry,
                                      const SortedDigests& corpus) {
    std::optional<KeptRuns> kept = entry ? KeptRuns::of(std::move(*entry)) : std::nullopt;
    if (!kept) return std::nullopt;
    const std::vector<KeptRun>& runs = kept->runs;
    std::vector<std::size_t> order(runs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(
        order, {}, [&](std::size_t run) { return std::pair(runs[run].digest, runs[run].input); });
    std::vector<std::optional<std::uint32_t>> inputs(runs.size());
    auto next = corpus.begin();
    for (const std::size_t run : order) {
        while (next != corpus.end() && next->first < runs[run].digest) ++next;
        if (next == corpus.end() || next->first != runs[run].digest) return std::nullopt;
        inputs[run] = next++->second;
    }
    return EarlierRuns{std::move(*kept), std::move(inputs)};
}

std::optional<EarlierRuns> find_earlier_runs(const CacheFolder& folder, const std::string& prefix,
                                             const SortedDigests& corpus) {
    if (auto same = match_runs(folder.find(prefix + name_for_corpus(corpus)), corpus)) return same;
    constexpr std::size_t kMostTried = 4;
    std::vector<std::string> names = folder.names(prefix);
    names.resize(std::min(names.size(), kMostTried));
    std::optional<EarlierRuns> best;
    for (const std::string& name : names) {
        std::optional<EarlierRuns> part = match_runs(folder.find(name), corpus);
        if (part && (!best || part->count() > best->count())) best = std::move(part);
    }
    return best;
}

bool is_doubtful_run(const KeptRun& run) {
    return !run.doubtful_outcome.empty();
}

/// Runs the inputs of the doubtful runs. It withdraws those runs that do not end so again, and
/// clears those that do so beyond doubt.
void try_doubtful_runs(EarlierRuns& earlier, const std::vector<InputFile>& files, RunMaker& maker) {
    std::vector<KeptRun>& runs = earlier.kept.runs;
    std::vector<std::size_t> tried;
    std::vector<std::uint32_t> withdrawn;
    std::vector<InputFile> inputs;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        if (!is_doubtful_run(runs[run])) continue;
        tried.push_back(run);
        withdrawn.push_back(std::exchange(earlier.inputs[run], std::nullopt).value_or(0));
        inputs.push_back(files[withdrawn.back()]);
    }
    if (tried.empty()) return;
    note_delay(
        fmt::format("trying {} again, in case a busy machine was why the program did not finish",
                    counted(tried.size(), "input")));
    const RunReader judge = [&](const Run& run) {
        KeptRun& kept = runs[tried[run.input]];
        if (describe(run.outcome) != kept.doubtful_outcome) return;
        earlier.inputs[tried[run.input]] = withdrawn[run.input];
        if (run.is_doubtful) return;
        kept.doubtful_outcome.clear();
        earlier.is_revised = true;
    };
    RunFindings unused;
    maker.make_runs(inputs, judge, unused);
}

/// Gives runs from two sources, each with its own list of edges, one list.
class EdgeMerger {
public:
    void begin_source() { indices_.clear(); }

    /// The result is valid until the next call.
    Run merge(std::uint32_t input, const Run& run) {
        for (const Edge& edge : run.edges.subspan(indices_.size())) {
            const EdgeIndex index = table_.intern(edge);
            keeps_indices_ = (indices_.empty() || keeps_indices_) && index == indices_.size();
            indices_.push_back(index);
        }
        Run merged{input, run.file, run.outcome, run.hits, table_.keys(), run.is_doubtful};
        if (keeps_indices_) return merged;
        hits_.assign(run.hits.begin(), run.hits.end());
        for (EdgeHit& hit : hits_) hit.edge = indices_[hit.edge];
        merged.hits = hits_;
        return merged;
    }

private:
    DenseIndex<Edge> table_;
    std::vector<EdgeIndex> indices_;
    bool keeps_indices_ = true;
    std::vector<EdgeHit> hits_;
};

RunReader without_arrivals(const RunReader& reader) {
    return [&reader, hits = std::vector<EdgeHit>()](const Run& run) mutable {
        hits.clear();
        std::ranges::copy_if(run.hits, std::back_inserter(hits),
                             [&](EdgeHit hit) { return !is_arrival(run.edges[hit.edge]); });
        reader({run.input, run.file, run.outcome, hits, run.edges});
    };
}

/// Puts one answer together from kept runs and new ones, and passes each on to a reader.
class AnswerBuilder {
public:
    AnswerBuilder(const RunCache::Question& question, const Digests& digests)
        : question_(question), digests_(digests), reader_(question.reader) {
        results_.reserve(question.files.size());
        for (const InputFile& file : question.files) results_.push_back({file});
    }

    /// All runs from here on are written as an entry too. That has their arrivals, so that it
    /// serves any question.
    void keep_as(const CacheFolder& folder, const std::string& name) {
        keeper_.emplace(folder, name);
        if (question_.arrivals == Arrivals::without) reader_ = without_arrivals(question_.reader);
    }

    void add_kept(const EarlierRuns& earlier, ModuleSet& modules) try {
        note(fmt::format("using the earlier runs of {}; --run-again makes new ones",
                         counted(earlier.count(), "input")));
        findings_ = earlier.kept.findings;
        for (const LogMessage& each : findings_.warnings) warn_once(each.text);
        const Arrivals arrivals = keeper_ ? Arrivals::with : question_.arrivals;
        earlier.kept.play(modules, arrivals, [&](std::size_t position, const RunUnpacker& run) {
            const std::optional<std::uint32_t> input = earlier.inputs[position];
            if (!input) return;
            InputResult& result = results_[*input];
            result.outcome = run.outcome();
            const KeptRun& kept = earlier.kept.runs[position];
            result.hash = kept.digest.hash;
            pass_on(*input, {*input, result.file, run.outcome(), run.hits(), run.edges(),
                             is_doubtful_run(kept)});
        });
    } catch (const DamagedRecord& error) {
        // It has passed its checksum, so this is no accident of a disk.
        throw Error("the kept runs cannot be used, since {}.\nAdd --run-again.", error.what());
    }

    /// Runs the inputs that have no run yet.
    void add_missing(RunMaker& maker) {
        std::vector<std::uint32_t> inputs;
        std::vector<InputFile> files;
        for (std::uint32_t input = 0; input < results_.size(); ++input) {
            if (!digests_[input] || results_[input].outcome) continue;
            inputs.push_back(input);
            files.push_back(question_.files[input]);
        }
        if (files.empty()) return;
        merger_.begin_source();
        const LogCopy log;
        std::vector<InputResult> made = maker.make_runs(
            files, [&](const Run& run) { pass_on(inputs[run.input], run); }, findings_);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            // The file has changed since its digest was taken.
            if (digests_[inputs[i]] != InputDigest{files[i].size, made[i].hash}) keeper_.reset();
            made[i].duplicate_of.reset();
            results_[inputs[i]] = std::move(made[i]);
        }
        std::ranges::copy_if(log.messages(), std::back_inserter(findings_.warnings),
                             [](const LogMessage& each) { return !each.label.empty(); });
    }

    std::optional<std::uint64_t> keep(const Footprint& footprint, std::int64_t start,
                                      const ModuleSet& modules) {
        return keeper_ ? keeper_->finish(footprint, start, findings_, modules) : std::nullopt;
    }

    RunCache::Answer finish(std::optional<std::uint64_t> checksum) {
        mark_duplicates(results_);
        return {std::move(results_), std::move(findings_.modules_seen), checksum};
    }

private:
    void pass_on(std::uint32_t input, const Run& own) {
        const Run run = merger_.merge(input, own);
        if (keeper_) {
            keeper_->add(run, {digests_[input].value_or(InputDigest{}), input,
                               run.is_doubtful ? describe(run.outcome) : ""});
        }
        reader_(run);
    }

    const RunCache::Question& question_;
    const Digests& digests_;
    RunReader reader_;
    EdgeMerger merger_;
    std::optional<RunKeeper> keeper_;
    std::vector<InputResult> results_;
    RunFindings findings_;
};

/// The time for which the paths that a target uses are gathered.
class PathWatch {
public:
    explicit PathWatch(UsedPaths& used) : used_(used) { used.take(); }

    [[nodiscard]] std::int64_t start() const { return start_; }
    /// Nothing if it is not known.
    [[nodiscard]] std::optional<Footprint> finish() const {
        std::optional<std::vector<UsedPath>> paths = used_.take();
        return paths ? Footprint::of(std::move(*paths), start_) : std::nullopt;
    }

private:
    UsedPaths& used_;
    std::int64_t start_ = Footprint::begin();
};

}  // namespace

std::optional<std::string> RunCache::recall(std::string_view key) const try {
    const std::optional<CacheEntry> entry =
        earlier_ == Earlier::used ? folder_.find(name_for_key(as_bytes(key))) : std::nullopt;
    if (!entry) return std::nullopt;
    ByteView rest = entry->summary;
    for (const LogMessage& each : take_messages(rest)) log_line(each.label, each.text);
    return std::string(as_text(rest));
} catch (const DamagedRecord&) {
    return std::nullopt;
}

std::string RunCache::renew(std::string_view key, const std::function<std::string()>& make,
                            LogCopy::Original messages) {
    const PathWatch watch(*used_);
    const LogCopy log(messages);
    std::string text = make();
    if (const std::optional<Footprint> footprint = watch.finish()) {
        Bytes summary;
        append_messages(summary, log.messages());
        summary.insert(summary.end(), text.begin(), text.end());
        CacheDraft(folder_, name_for_key(as_bytes(key))).finish(*footprint, summary);
    }
    return text;
}

RunCache::Answer RunCache::run(const Question& question, RunMaker& maker, ModuleSet& modules) {
    const Digests digests = digests_of(question.files, question.largest_input);
    const SortedDigests corpus = sort_digests(digests);
    const auto prefix = [&] { return name_for_key(as_bytes(maker.key())) + '-'; };
    const auto find = [&] {
        return earlier_ == Earlier::used ? find_earlier_runs(folder_, prefix(), corpus)
                                         : std::nullopt;
    };
    std::optional<EarlierRuns> earlier = find();
    const auto is_whole = [&] { return earlier && earlier->count() == corpus.size(); };
    if (!earlier || !is_whole() || std::ranges::any_of(earlier->kept.runs, is_doubtful_run)) {
        const std::string key = maker.key();
        maker.prepare();
        if (maker.key() != key) earlier = find();
        if (earlier) try_doubtful_runs(*earlier, question.files, maker);
    }

    AnswerBuilder builder(question, digests);
    if (earlier && is_whole() && !earlier->is_revised) {
        builder.add_kept(*earlier, modules);
        return builder.finish(earlier->kept.entry.checksum);
    }
    const PathWatch watch(*used_);
    builder.keep_as(folder_, prefix() + name_for_corpus(corpus));
    if (earlier && earlier->count() == 0) earlier.reset();
    if (earlier) builder.add_kept(*earlier, modules);
    builder.add_missing(maker);
    std::optional<Footprint> footprint = watch.finish();
    if (!footprint || maker.key().empty() || (earlier && !earlier->kept.entry.footprint.holds()))
        return builder.finish(std::nullopt);
    if (earlier) footprint->add(earlier->kept.entry.footprint);
    return builder.finish(builder.keep(*footprint, watch.start(), modules));
}

}  // namespace branchfuzz
