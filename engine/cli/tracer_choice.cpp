#include "engine/cli/tracer_choice.h"

#include "engine/feedback/snapshot_check.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLargestSample = Placement{}.largest_input;
constexpr Duration kTrialTimeout = 1s;

struct Choice {
    LocalSource source;
    std::string reason;
};

std::optional<std::string> find_refusal(Tracer& tracer, std::span<const ByteView> inputs) {
    try {
        for (const ByteView input : inputs) {
            const Outcome outcome = run_for_outcome(tracer, input, kTrialTimeout);
            if (outcome.kind == Outcome::Kind::refused) return outcome.refusal;
            if (outcome.kind == Outcome::Kind::timed_out) break;
        }
    } catch (const OwnFault&) {
        throw;
    } catch (const Error& error) {
        return error.what();
    }
    return std::nullopt;
}

double runs_per_second(Tracer& tracer, std::span<const ByteView> inputs) {
    using Time = std::chrono::steady_clock;
    struct Counter final : TraceSink {
        bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                        const EdgeCounts& /*counts*/) override {
            ++runs;
            elapsed = Time::now() - start;
            return elapsed < 500ms;
        }
        Time::time_point start = Time::now();
        std::chrono::duration<double> elapsed{};
        double runs = 0;
    } counter;
    std::vector<ByteView> batch;
    while (batch.size() < 32) batch.insert(batch.end(), inputs.begin(), inputs.end());
    while (counter.elapsed < 500ms) tracer.run(batch, kTrialTimeout, counter);
    return counter.runs / counter.elapsed.count();
}

Choice hold_trial(const TargetSpec& spec, std::span<const Bytes> samples, TakesPt when) {
    using enum LocalSource;
    if (const auto problem = find_tracer_problem(pt)) return {soft, first_sentence(*problem)};
    const std::vector<ByteView> inputs(samples.begin(), samples.end());
    ModuleSet modules;
    const auto translator = make_local_tracer(soft, spec, modules);
    const std::optional<std::string> refusal = find_refusal(*translator, inputs);
    if (!refusal && when == TakesPt::if_refused) return {soft, "the translator runs this program"};

    const auto hardware = make_local_tracer(pt, spec, modules);
    if (find_refusal(*hardware, inputs)) return {soft, "pt cannot trace this program"};
    if (refusal) return {pt, "the translator refuses the program: " + first_sentence(*refusal)};
    if (!give_same_runs(*translator, *hardware, inputs, kTrialTimeout))
        return {soft, "pt does not give the translator's edges on the seeds"};
    const double translated = runs_per_second(*translator, inputs);
    const double traced = runs_per_second(*hardware, inputs);
    return {traced > translated ? pt : soft,
            fmt::format("on the seeds, pt gives the same edges at {:.0f} runs a second, against "
                        "the translator's {:.0f}",
                        traced, translated)};
}

void take(Target& target, const Choice& choice, std::string_view when) {
    target.source = choice.source;
    target.source_reason = choice.reason;
    target.is_tracer_open = false;
    note(fmt::format("tracing {}{}: {}",
                     choice.source == LocalSource::pt ? "with pt" : "in software, not with pt",
                     when, printable(choice.reason)));
}

}  // namespace

LocalSource tracer_named(const std::string& name) {
    using enum LocalSource;
    for (const LocalSource source : {soft, soft_pt, pt, bts}) {
        if (find_tracer_kind(name) != kind_of(source)) continue;
        const auto problem = uses_pmu(source) ? find_tracer_problem(source) : std::nullopt;
        if (problem) throw Error("the tracer {} cannot work here: {}", name, *problem);
        return source;
    }
    throw Error("this branchfuzz has no tracer named '{}'.\nUse auto, pt, bts, soft or soft-pt.",
                printable(name));
}

std::vector<Bytes> samples_of(std::span<const InputFile> files) {
    constexpr std::size_t kMost = 8;
    std::vector<Bytes> samples;
    for (std::size_t i = 0; i < files.size() && samples.size() < kMost;
         i += (files.size() / kMost) + 1) {
        try {
            if (files[i].size <= kLargestSample) samples.push_back(read_crash_input(files[i]));
        } catch (const Error&) {
            // It is named when its turn comes.
            continue;
        }
    }
    std::erase_if(samples, [](const Bytes& sample) { return sample.size() > kLargestSample; });
    if (samples.empty()) samples.push_back({'0'});
    return samples;
}

void choose_tracer(Target& target, std::span<const Bytes> samples, TakesPt when) {
    if (target.is_tracer_open)
        take(target, hold_trial(without_output(target).spec, samples, when), "");
}

void keep_tracer(Target& target, const CampaignRecord& campaign) {
    using enum LocalSource;
    if (!target.is_tracer_open) return;
    const std::optional<TracerKind> chosen = find_tracer_kind(campaign.tracer);
    if (chosen == TracerKind::soft) {
        take(target, {soft, campaign.tracer_reason}, ", as the campaign has chosen");
    } else if (chosen == TracerKind::pt && !find_tracer_problem(pt)) {
        take(target, {pt, campaign.tracer_reason}, ", as the campaign has chosen");
    }
}

}  // namespace branchfuzz
