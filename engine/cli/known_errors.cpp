#include "engine/cli/known_errors.h"

#include "engine/cli/target_settings.h"
#include "engine/crash/crash_group.h"
#include "engine/store/own_targets.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

/// Empty unless the error that each sample reports is at one place, in covered code.
std::string common_error_of(const Target& target, std::span<const Bytes> samples) {
    ModuleSet modules;
    const auto tracer = without_output(target).make_tracer(
        modules, {.largest_input = std::ranges::max(samples, {}, &Bytes::size).size()});
    Location common;
    for (const Bytes& sample : samples) {
        const Outcome outcome = run_for_outcome(*tracer, sample, target.spec.snapshot_patience);
        if (!outcome.is_memory_error() || !outcome.has_exited()) return {};
        const Crash& crash = outcome.crash;
        const std::vector<Location> places =
            crash.memory.callee.empty() && !crash.location.is_outside()
                ? std::vector{crash.location}
                : sites_on_stack(modules, crash);
        if (places.empty() || places[0].is_outside() ||
            (!common.is_outside() && common != places[0]))
            return {};
        common = places[0];
    }
    return modules.describe(common);
}

}  // namespace

void learn_known_errors(Target& target, std::span<const Bytes> samples) {
    constexpr std::size_t kMostKnown = 16;
    Words& known = target.spec.known_errors;
    while (!samples.empty() && known.size() < kMostKnown) {
        const std::string place = common_error_of(target, samples);
        if (place.empty() || std::ranges::count(known, place) != 0) return;
        note(fmt::format("the seeds make a memory error at {}, so any other is reported first",
                         place));
        known.push_back(place);
        TargetSettings settings = TargetSettings::from_words(target.record.target_options);
        settings.known_errors = known;
        target.record.target_options = settings.to_words();
        remember_as_own({target.record});
    }
}

}  // namespace branchfuzz
