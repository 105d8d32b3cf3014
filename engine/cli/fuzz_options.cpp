#include "engine/cli/fuzz_options.h"

#include <fmt/format.h>

#include <random>

#include "engine/cli/verbs.h"
#include "engine/mutate/dictionary.h"
#include "engine/mutate/grammar/grammar_file.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/sources/target_checks.h"

namespace branchfuzz {
namespace {

void add_options(OptionParser& parser, FuzzOptions& given) {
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
    parser.add_list("--grammar", "FILE", given.grammars,
                    "A grammar of the inputs, in Grammar-Mutator's JSON");
    parser.add_list("--mutator", "LIBRARY", given.mutators,
                    "A custom mutator for AFL++; repeatable");
    parser.add_list("--focus", "PLACE", given.focus,
                    "Favour inputs that come near this code; repeatable");
    parser.add_value("-G,--max-size", "BYTES", given.largest_input,
                     "The largest input; 1M by default");
    parser.add_value("-M,--main", "NAME", given.main_name,
                     "Be the instance OUT/NAME, which afl-fuzz -S reads too");
    parser.add_value("-S,--secondary", "NAME", given.secondary_name, "Be the instance OUT/NAME");
    parser.add_list("-F,--foreign", "DIR", given.foreign_folders,
                    "Import the files that appear there; repeatable");
    parser.add_flag("--stop-on-crash", given.stop_on_crash,
                    "Stop at a confirmed crash, with status 1");
    parser.add_flag("--no-memory-checks", given.no_memory_checks,
                    "Do not check the queue for memory errors");
    parser.add_flag("--no-screen", given.no_screen, "Print log lines, even on a terminal");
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

/// A finding must reproduce without the library, so only we deliver inputs. Standard input is
/// merely the default, and a target that is sent its inputs does not take them there.
void check_delivery_without(const std::string& sender, const TargetSpec& spec) {
    if (spec.has_input_on_stdin() && !spec.names_library() && !spec.function.has_data()) {
        throw Error(
            "the mutator {} sends inputs itself (afl_custom_fuzz_send), and a finding must "
            "reproduce without it.\nSay where the target takes its input: --socket tcp:PORT, "
            "udp:PORT or unix:PATH for a server, or -f FILE or @@ for a file. If it reads standard "
            "input, build the library without that function.",
            shown(sender));
    }
    warn(fmt::format(
        "afl_custom_fuzz_send of {} is not called: branchfuzz delivers each input, so any framing "
        "that it adds belongs in afl_custom_post_process",
        shown(sender)));
}

/// It is contained as a local target is, and gets its variables.
MutatorLibrary afl_library(const std::string& path, const Target& target, bool is_exclusive) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored))
        throw Error("the mutator {} is no file.\nGive the path of a shared library.", shown(path));
    TargetSpec spec{.command = {fs::absolute(path)}, .base_folder = fs::current_path()};
    const TargetSpec& own = target.spec;
    if (MutatorLibrary::sends_inputs(path)) check_delivery_without(path, own);
    if (!target.agent) {
        spec.inherits_environment = own.inherits_environment;
        spec.environment = own.environment;
        for (const std::string& writable : own.writable_paths)
            spec.writable_paths.push_back(own.resolve(writable));
        spec.allow_network = own.allow_network;
        spec.sandbox = own.sandbox;
    }
    const auto tell = [&](const std::string& name, const std::string& value) {
        if (spec.variable(name) == nullptr) spec.environment.push_back(name + '=' + value);
    };
    tell("AFL_CUSTOM_INFO_PROGRAM", own.command.front());
    tell("AFL_CUSTOM_INFO_PROGRAM_ARGV", shell_words({own.command.begin() + 1, own.command.end()}));
    if (!own.input_file.empty()) tell("AFL_CUSTOM_INFO_PROGRAM_INPUT", own.input_file);
    return {std::move(spec), MutatorLibrary::Interface::afl, is_exclusive};
}

void choose_search(const FuzzOptions& given, const Target& target, CampaignOptions& options) {
    if (given.grammars.size() > 1)
        throw Error("a campaign has one --grammar.\nJoin the rules in one file.");
    if (!given.grammars.empty()) options.grammar = load_grammar(given.grammars.front());
    const bool is_exclusive = given.afl.uses_only_mutators;
    if (is_exclusive && given.mutators.empty())
        throw Error(
            "AFL_CUSTOM_MUTATOR_ONLY is set, and there is no mutator.\nUnset it, or give "
            "--mutator.");
    for (const std::string& path : given.mutators)
        options.libraries.push_back(afl_library(path, target, is_exclusive));
    if (target.spec.names_library() && MutatorLibrary::is_in_harness(target.spec.program())) {
        const bool is_alone = given.mutators.empty() && !options.grammar;
        options.libraries.push_back(
            {without_output(target).spec, MutatorLibrary::Interface::libfuzzer, is_alone});
    }
    for (const std::string& place : given.focus) options.focus.emplace_back(place);
    options.solves = !is_exclusive;
    options.trims = !given.afl.disables_trimming;
}

}  // namespace

bool FuzzOptions::parse(const Words& words) {
    OptionParser parser("fuzz", "Fuzzes a program. The same command resumes the campaign.",
                        "branchfuzz fuzz -i seeds -o out -- readelf -a @@");
    add_options(parser, *this);
    target.add_to(parser);
    if (!parser.parse(words)) return false;
    if (seeds.empty() || output.empty())
        throw Error("fuzz needs -i SEEDS and -o OUT.\nSEEDS may be an empty folder.");
    afl = AflVariables::read();
    if (mutators.empty()) mutators = afl.mutators;
    return true;
}

InstanceName FuzzOptions::instance_name() const {
    const bool is_main = !main_name.empty();
    if (is_main && !secondary_name.empty())
        throw Error("an instance has one name, and both -M and -S are given.\nLeave out one.");
    const std::string& name = is_main ? main_name : secondary_name;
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

CampaignOptions FuzzOptions::for_campaign(const Target& resolved) const {
    constexpr std::uint64_t kTenYears = 315'360'000;
    CampaignOptions options;
    options.random_seed = random_seed.empty() ? std::random_device()()
                                              : parse_number("-s", random_seed, 0, UINT64_MAX);
    if (!largest_input.empty()) {
        options.largest_input = parse_size("-G", largest_input, 1, kLargestInput);
    }
    if (!seconds.empty()) {
        options.time_limit = std::chrono::seconds(parse_number("-V", seconds, 1, kTenYears));
    }
    if (!runs.empty()) options.run_limit = parse_number("-E", runs, 0, UINT64_MAX);
    if (resolved.timeout) {
        options.timeout = resolved.timeout->limit;
        options.calibrate_timeout = resolved.timeout->is_ceiling;
    }
    options.must_repeat = !random_seed.empty() && options.run_limit;
    options.are_batches_dear = resolved.agent.has_value();
    options.takes_messages = static_cast<bool>(resolved.spec.endpoint);
    options.stop_on_crash = stop_on_crash;
    options.may_show_screen = !no_screen;
    options.banner = program_name(resolved.record);
    options.ignored_input_message = resolved.ignored_input_message();
    if (resolved.spec.function.has_data())
        options.failure_advice =
            " If the function frees its buffer, or reads past it, take its caller.";
    options.find_module_problem = [&resolved](const Words& seen) {
        return find_module_problem(resolved.spec, seen);
    };

    choose_search(*this, resolved, options);
    if (!only_resumes()) options.seeds = list_inputs(seeds);
    for (const std::string& path : foreign_folders)
        options.foreign_folders.push_back(foreign_folder(path));
    for (const std::string& path : dictionaries) {
        std::ranges::move(load_dictionary(path), std::back_inserter(options.tokens));
    }
    return options;
}

}  // namespace branchfuzz
