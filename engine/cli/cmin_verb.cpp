#include <algorithm>

#include "engine/cli/corpus_runs.h"
#include "engine/cli/outputs.h"
#include "engine/cli/server_inputs.h"
#include "engine/cli/verbs.h"
#include "engine/coverage/formats/cmin_reports.h"
#include "engine/coverage/minimiser.h"
#include "engine/coverage/output_folder.h"
#include "engine/replay/output.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

bool is_measured(const Outcome& outcome) {
    return outcome.has_exited() && outcome.trace_whole;
}

void sort_out(const std::vector<InputResult>& results, const std::vector<std::uint32_t>& chosen,
              MinimisedCorpus& sorted) {
    for (std::uint32_t input = 0; input < results.size(); ++input) {
        const InputFile& file = results[input].file;
        const std::optional<Outcome>& outcome = results[input].outcome;
        if (std::ranges::binary_search(chosen, input)) {
            sorted.kept.files.push_back(file);
        } else if (!outcome || results[input].duplicate_of || is_measured(*outcome)) {
            continue;
        } else if (outcome->kind == Outcome::Kind::timed_out) {
            sorted.hangs.files.push_back(file);
        } else if (outcome->kind == Outcome::Kind::crashed ||
                   outcome->kind == Outcome::Kind::killed_server) {
            sorted.crashes.files.push_back(file);
        } else {
            warn(fmt::format("{} is kept, since not all of its run could be traced",
                             shown(file.path)));
            sorted.kept.files.push_back(file);
        }
    }
}

/// Beside `output` and not in it, since fuzzers take all below a folder for seeds.
fs::path folder_beside(const fs::path& output, const std::string& kind) {
    fs::path folder = (output / "").lexically_normal().parent_path();
    if (folder.filename().native().find_first_not_of('.') == std::string::npos)
        folder = fs::weakly_canonical(output);
    return folder += '.' + kind;
}

}  // namespace

int cmin_verb(const Arguments& arguments) {
    OptionParser parser("cmin",
                        "Copies a small set of small, fast inputs that has every edge of a corpus.",
                        "branchfuzz cmin -i out/default/queue -o small -- readelf -a @@");
    std::string inputs;
    std::string output;
    bool buckets = false;
    std::string format = "text";
    CorpusRunOptions run_options;
    TargetOptions target_options;
    parser.add_value("-i,--input", "INPUTS", inputs,
                     "A folder or a campaign, which is not changed");
    parser.add_value("-o,--output", "DIR", output,
                     "A new or empty folder; crashes go to DIR.crashes, and hangs to DIR.hangs");
    parser.add_flag("--buckets", buckets, "Keep every hit-count bucket of each edge too");
    parser.add_value("--format", "NAME", format, "Of what is printed: text or json");
    run_options.add_to(parser);
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    check_format(format, {"text", "json"});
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

    ModuleSet modules;
    CorpusRuns runs(target, modules, run_options, {inputs});
    runs.settle(files);
    Minimiser minimiser(buckets ? Minimiser::Features::buckets : Minimiser::Features::edges);
    const std::vector<InputResult> results =
        runs.run(files, Arrivals::without, [&](const Run& run) {
            if (is_measured(run.outcome)) minimiser.add(run);
        });
    runs.check_modules();

    MinimisedCorpus sorted{files, minimiser.edges(), buckets};
    sort_out(results, minimiser.choose(), sorted);
    if (sorted.kept.files.empty()) warn("nothing is kept, since every input crashed or timed out");
    sorted.kept.folder = output;
    sorted.crashes.folder = folder_beside(output, "crashes");
    sorted.hangs.folder = folder_beside(output, "hangs");
    for (CopiedInputs* each : {&sorted.kept, &sorted.crashes, &sorted.hangs})
        each->copies = copy_inputs(each->files, each->folder);
    Output out{fs::path()};
    out.fill([&] { out.write(format == "json" ? json_report(sorted) : text_report(sorted)); });
    return kExitDone;
}

}  // namespace branchfuzz
