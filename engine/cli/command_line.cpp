#include "engine/cli/command_line.h"

#include <malloc.h>

#include <algorithm>
#include <array>

#include "engine/cli/suggestion.h"
#include "engine/cli/verbs.h"
#include "tracer/base/error.h"
#include "tracer/base/error_stream.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

struct Verb {
    std::string_view name;
    std::string_view summary;
    int (*run)(const Arguments&);
};

constexpr std::array kVerbs{
    Verb{"fuzz", "Fuzz a program", fuzz_verb},
    Verb{"status", "Sum up a campaign's instances", status_verb},
    Verb{"replay", "Show how a run ended, why, and how it got there", replay_verb},
    Verb{"debug", "Go through a run in gdb, forwards and backwards", debug_verb},
    Verb{"triage", "Sort crashes into groups, one for each bug", triage_verb},
    Verb{"tmin", "Shorten an input", tmin_verb},
    Verb{"cov", "Report what inputs cover", cov_verb},
    Verb{"cmin", "Keep few inputs with the coverage of many", cmin_verb},
    Verb{"doctor", "Say what works here, and how a program will be fuzzed", doctor_verb},
};

void print_usage() {
    fmt::print(
        "branchfuzz fuzzes x86-64 programs without their source.\n\n"
        "Usage: branchfuzz VERB [OPTIONS] -- PROGRAM [ARG...]\n\nVerbs:\n");
    for (const Verb& verb : kVerbs) fmt::print("  {:<8}{}\n", verb.name, verb.summary);
    fmt::print("\n`branchfuzz VERB --help` lists a verb's options.\n");
}

int run(const Words& words) {
    if (words.size() < 2) throw Error("no verb is given.\nSee `branchfuzz --help`.");
    if (words[1] == "--help" || words[1] == "-h") {
        print_usage();
        return kExitDone;
    }
    if (words[1] == "--version") {
        fmt::print("branchfuzz {}\n", BRANCHFUZZ_VERSION);
        return kExitDone;
    }
    const auto* const verb = std::ranges::find(kVerbs, words[1], &Verb::name);
    if (verb == kVerbs.end()) {
        Words names{"--help", "--version"};
        for (const Verb& each : kVerbs) names.emplace_back(each.name);
        throw Error("this branchfuzz has no verb named {}.\n{}See `branchfuzz --help`.",
                    shell_words({words[1]}), suggestion(words[1], names));
    }
    const auto dashes = std::find(words.begin() + 2, words.end(), "--");
    return verb->run({Words(words.begin() + 2, dashes),
                      Words(dashes == words.end() ? dashes : dashes + 1, words.end()), words});
}

}  // namespace

int run_command_line(const Words& words) {
    // Left to itself, malloc raises these limits, and each thread then keeps freed copies of a
    // large input.
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    int status = kExitError;
    try {
        catch_interrupts();
        status = run(words);
    } catch (const std::exception& error) {
        log_line("error", error.what());
    }
    flush_stderr();
    return status;
}

}  // namespace branchfuzz
