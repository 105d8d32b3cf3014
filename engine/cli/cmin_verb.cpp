#include <algorithm>

#include "engine/cli/corpus_runs.h"
#include "engine/cli/outputs.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/target_trial.h"
#include "engine/cli/verbs.h"
#include "engine/coverage/minimiser.h"
#include "engine/coverage/output_folder.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

struct Sorted {
    std::vector<InputFile> kept;
    std::vector<InputFile> crashes;
    std::vector<InputFile> hangs;
};

bool is_measured(const Outcome& outcome) {
    return outcome.has_exited() && outcome.trace_whole;
}

Sorted sort_out(const std::vector<InputResult>& results, const std::vector<std::uint32_t>& chosen) {
    Sorted sorted;
    for (std::uint32_t input = 0; input < results.size(); ++input) {
        const InputFile& file = results[input].file;
        const std::optional<Outcome>& outcome = results[input].outcome;
        if (std::ranges::binary_search(chosen, input)) {
            sorted.kept.push_back(file);
        } else if (!outcome || results[input].duplicate_of || is_measured(*outcome)) {
            continue;
        } else if (outcome->kind == Outcome::Kind::timed_out) {
            sorted.hangs.push_back(file);
        } else if (outcome->kind == Outcome::Kind::crashed ||
                   outcome->kind == Outcome::Kind::killed_server) {
            sorted.crashes.push_back(file);
        } else {
            warn(fmt::format("{} is kept, since not all of its run could be traced",
                             shown(file.path)));
            sorted.kept.push_back(file);
        }
    }
    return sorted;
}

std::string amount_of(const std::vector<InputFile>& files) {
    std::uint64_t bytes = 0;
    for (const InputFile& file : files) bytes += file.size;
    return fmt::format("{} ({})", counted(files.size(), "input"), counted(bytes, "byte"));
}

/// Beside `output` and not in it, since fuzzers take all below a folder for seeds.
fs::path folder_beside(const fs::path& output, const std::string& kind) {
    fs::path folder = (output / "").lexically_normal().parent_path();
    if (folder.filename().native().find_first_not_of('.') == std::string::npos)
        folder = fs::weakly_canonical(output);
    return folder += '.' + kind;
}

void set_aside(const std::vector<InputFile>& files, const fs::path& output,
               const std::string& kind) {
    if (files.empty()) return;
    const fs::path folder = folder_beside(output, kind);
    copy_inputs(files, folder);
    fmt::print("{}: {} set aside in {}\n", kind, amount_of(files), shown(folder));
}

}  // namespace

int cmin_verb(const Arguments& arguments) {
    OptionParser parser("cmin",
                        "Copies a small set of small, fast inputs that has every edge of a corpus.",
                        "branchfuzz cmin -i out/default/queue -o small -- readelf -a @@");
    std::string inputs;
    std::string output;
    bool buckets = false;
    std::string workers;
    TargetOptions target_options;
    parser.add_value("-i,--input", "INPUTS", inputs,
                     "A folder or a campaign, which is not changed");
    parser.add_value("-o,--output", "DIR", output,
                     "A new or empty folder; crashes go to DIR.crashes, and hangs to DIR.hangs");
    parser.add_flag("--buckets", buckets, "Keep every hit-count bucket of each edge too");
    parser.add_value("-j,--workers", "N", workers, "How many run at once; by default, one a core");
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    if (inputs.empty() || output.empty())
        throw Error(
            "cmin needs -i INPUTS and -o DIR.\nGive it a corpus, and a new folder for the result.");

    std::vector<InputFile> files = list_corpus(inputs);
    Target target = target_options.resolve(arguments.command, {inputs, Recall::For::same_name});
    OutputCheck check;
    check.add_target(target);
    check.keep(files);
    files = open_captures(target, std::move(files));
    check_apart(output, inputs);
    for (const char* kind : {"crashes", "hangs"}) check_apart(folder_beside(output, kind), inputs);
    make_empty_folder(output);
    open_streams(target);
    settle_target(target, files);

    ModuleSet modules;
    const CorpusRunner runner = make_corpus_runner(target, modules, files, workers);
    Minimiser minimiser(buckets ? Minimiser::Features::buckets : Minimiser::Features::edges);
    const std::vector<InputResult> results =
        runner.run(files, Arrivals::without, [&](const Run& run) {
            if (is_measured(run.outcome)) minimiser.add(run);
        });
    check_runs(results, target);
    check_modules(runner, target);

    const Sorted sorted = sort_out(results, minimiser.choose());
    copy_inputs(sorted.kept, output);
    const bool has_others = !sorted.crashes.empty() || !sorted.hangs.empty();
    fmt::print("kept {} of {} in {}, with all {}{}\n", amount_of(sorted.kept), amount_of(files),
               shown(output), counted(minimiser.edges(), "edge"),
               has_others ? " of those that exit" : "");
    if (sorted.kept.empty()) warn("nothing is kept, since every input crashed or timed out");
    set_aside(sorted.crashes, output, "crashes");
    set_aside(sorted.hangs, output, "hangs");
    return kExitDone;
}

}  // namespace branchfuzz
