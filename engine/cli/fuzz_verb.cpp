#include <random>

#include "engine/cli/examiner_tracers.h"
#include "engine/cli/verbs.h"
#include "engine/fuzz/campaign.h"
#include "engine/mutate/dictionary.h"
#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

struct FuzzArguments {
    std::string seeds;
    std::string output;
    std::string workers;
    std::string seconds;
    std::string runs;
    std::string random_seed;
    Words dictionaries;
    std::string largest_input;
    bool stop_on_crash = false;
};

void add_options(OptionParser& parser, FuzzArguments& given) {
    parser.add_value("-i,--input", "SEEDS", given.seeds,
                     "A seed or a folder of them; - only resumes");
    parser.add_value("-o,--output", "OUT", given.output, "The campaign's folder, new or to resume");
    parser.add_value("-j,--workers", "N", given.workers,
                     "How many run at once; by default, one a core");
    parser.add_value("-V,--seconds", "N", given.seconds, "Stop after this many seconds");
    parser.add_value("-E,--runs", "N", given.runs, "Stop after this many runs");
    parser.add_value("-s,--seed", "N", given.random_seed, "The random seed");
    parser.add_list("-x,--dictionary", "DICT", given.dictionaries,
                    "A file or folder of tokens; repeatable");
    parser.add_value("-G,--max-size", "BYTES", given.largest_input,
                     "The largest input; 1M by default");
    parser.add_flag("--stop-on-crash", given.stop_on_crash,
                    "Stop at a confirmed crash, with status 1");
}

CampaignOptions campaign_options(const FuzzArguments& given, const Target& target) {
    constexpr std::uint64_t kTenYears = 315'360'000;
    CampaignOptions options;
    options.random_seed = given.random_seed.empty()
                              ? std::random_device()()
                              : parse_number("-s", given.random_seed, 0, UINT64_MAX);
    if (!given.largest_input.empty()) {
        options.largest_input = parse_size("-G", given.largest_input, 1, kLargestInput);
    }
    if (!given.seconds.empty()) {
        options.time_limit = std::chrono::seconds(parse_number("-V", given.seconds, 1, kTenYears));
    }
    if (!given.runs.empty()) options.run_limit = parse_number("-E", given.runs, 0, UINT64_MAX);
    if (target.timeout) {
        options.timeout = target.timeout->limit;
        options.calibrate_timeout = target.timeout->is_ceiling;
    }
    options.must_repeat = !given.random_seed.empty() && options.run_limit;
    options.stop_on_crash = given.stop_on_crash;
    options.banner = target.file_name();
    options.ignored_input_message = target.ignored_input_message();
    options.find_module_problem = [&target](const Words& seen) {
        return find_module_problem(target.spec, seen);
    };

    if (target.spec.is_harness && CustomMutator::is_in(target.spec.program()))
        options.custom_mutator = {target.spec.program(), target.spec.environment};
    if (given.seeds != "-") options.seeds = list_inputs(given.seeds);
    for (const std::string& path : given.dictionaries) {
        std::ranges::move(load_dictionary(path), std::back_inserter(options.tokens));
    }
    return options;
}

WorkerTracers make_tracers(const Target& target, ModuleSet& modules, Placement placement) {
    WorkerTracers tracers{placement.core, target.make_tracer(modules, placement),
                          make_examiner_tracers(without_output(target), modules, placement)};
    if (!target.agent) {
        TargetSpec spec = without_output(target).spec;
        if (spec.mode == Mode::persistent) spec.mode = Mode::automatic;
        tracers.compares = make_local_tracer(LocalSource::soft, spec, modules, placement);
    }
    return tracers;
}

}  // namespace

int fuzz_verb(const Arguments& arguments) {
    OptionParser parser("fuzz", "Fuzzes a program. The same command resumes the campaign.",
                        "branchfuzz fuzz -i seeds -o out -- readelf -a @@");
    FuzzArguments given;
    TargetOptions target_options;
    add_options(parser, given);
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    if (given.seeds.empty() || given.output.empty()) {
        throw Error("fuzz needs -i SEEDS and -o OUT.\nSEEDS may be an empty folder.");
    }
    const bool only_resumes = given.seeds == "-";
    if (only_resumes && !fs::exists(fs::path(given.output) / "default" / "queue")) {
        throw Error("-i - resumes a campaign, and {} holds none.\nGive -i a folder of seeds.",
                    shown(given.output));
    }

    Target target =
        target_options.resolve(arguments.command, only_resumes ? given.output : given.seeds);
    CampaignOptions options = campaign_options(given, target);
    options.command_line = shell_words(arguments.whole);
    const std::vector<int> cores = target.worker_cores(given.workers);

    CampaignFolder folder(given.output, target.record);
    // What a campaign has stored stays usable, whatever -G was when it did.
    for (const Shelf::Item& item : folder.queue().earlier()) {
        if (given.largest_input.empty() && item.file.size <= kLargestInput) {
            options.largest_input = std::max(options.largest_input, item.file.size);
        }
    }
    if (target.agent) target.agent->spec.in_flight_folder = folder.path() / "in-flight";
    ModuleSet modules;
    options.make_fresh_tracer = [&] {
        Target fresh = without_output(target);
        fresh.spec.mode = Mode::fork;
        return fresh.make_tracer(modules, {cores.front(), options.largest_input});
    };
    std::vector<WorkerTracers> tracers;
    tracers.reserve(cores.size());
    for (const int core : cores)
        tracers.push_back(make_tracers(target, modules, {core, options.largest_input}));

    const CampaignResult result = run_campaign(options, folder, modules, std::move(tracers));
    return given.stop_on_crash && result.crash_confirmed ? kExitFoundCrash : kExitDone;
}

}  // namespace branchfuzz
