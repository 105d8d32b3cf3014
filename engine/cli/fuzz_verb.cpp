#include <random>

#include "engine/cli/examiner_tracers.h"
#include "engine/cli/verbs.h"
#include "engine/fuzz/campaign.h"
#include "engine/mutate/dictionary.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/sources/target_checks.h"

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
    std::string main_name;
    std::string secondary_name;
    Words foreign_folders;
    bool stop_on_crash = false;
    bool no_screen = false;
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
    parser.add_value("-M,--main", "NAME", given.main_name,
                     "Be the instance OUT/NAME, which afl-fuzz -S reads too");
    parser.add_value("-S,--secondary", "NAME", given.secondary_name, "Be the instance OUT/NAME");
    parser.add_list("-F,--foreign", "DIR", given.foreign_folders,
                    "Import the files that appear there; repeatable");
    parser.add_flag("--stop-on-crash", given.stop_on_crash,
                    "Stop at a confirmed crash, with status 1");
    parser.add_flag("--no-screen", given.no_screen, "Print log lines, even on a terminal");
}

InstanceName instance_name(const FuzzArguments& given) {
    const bool is_main = !given.main_name.empty();
    if (is_main && !given.secondary_name.empty())
        throw Error("an instance has one name, and both -M and -S are given.\nLeave out one.");
    const std::string& name = is_main ? given.main_name : given.secondary_name;
    if (name.empty()) return {};
    // A folder of that name would make the campaign look like one instance.
    if (!is_instance_name(name) || name == "queue") {
        throw Error(
            "{} cannot name an instance.\nUse up to 32 letters, digits, _ and -, other than "
            "'queue'.",
            shell_words({name}));
    }
    return {name, is_main};
}

void check_resumable(const fs::path& root, const fs::path& instance) {
    if (is_instance(instance)) return;
    const std::vector<fs::path> others = list_instances(root);
    if (others.empty()) {
        throw Error("-i - resumes a campaign, and {} holds none.\nGive -i a folder of seeds.",
                    shown(root));
    }
    throw Error(
        "-i - resumes an instance, and {} is none.\nName one, as with -S {}, or give -i a folder "
        "of seeds.",
        shown(instance), shown(others.front().filename()));
}

fs::path foreign_folder(const std::string& path) {
    std::error_code ignored;
    if (path.empty() || fs::is_regular_file(path, ignored))
        throw Error("-F takes a folder, and '{}' is none.\nGive a single input to -i.",
                    shown(path));
    if (access(path.c_str(), R_OK | X_OK) != 0)
        warn(fmt::format("-F {}: {}; it is imported once it can be read", shown(path),
                         errno_text()));
    return fs::absolute(path);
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
    options.may_show_screen = !given.no_screen;
    options.tracer_reason = target.source_reason;
    options.banner = target.file_name();
    options.ignored_input_message = target.ignored_input_message();
    options.find_module_problem = [&target](const Words& seen) {
        return find_module_problem(target.spec, seen);
    };

    if (target.spec.is_harness && CustomMutator::is_in(target.spec.program()))
        options.custom_mutator = {target.spec.program(), target.spec.environment};
    if (given.seeds != "-") options.seeds = list_inputs(given.seeds);
    for (const std::string& path : given.foreign_folders)
        options.foreign_folders.push_back(foreign_folder(path));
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
    const InstanceName name = instance_name(given);
    const fs::path instance = fs::path(given.output) / name.text;
    if (only_resumes) check_resumable(given.output, instance);

    Target target =
        target_options.resolve(arguments.command, only_resumes ? instance.native() : given.seeds);
    CampaignOptions options = campaign_options(given, target);
    options.command_line = shell_words(arguments.whole);
    const std::vector<int> cores = target.worker_cores(given.workers);

    CampaignFolder folder(given.output, name, target.record);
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
