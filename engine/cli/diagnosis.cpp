#include "engine/cli/diagnosis.h"

#include <fmt/format.h>

#include "engine/cli/target_trial.h"
#include "engine/function/function_finder.h"
#include "engine/fuzz/options.h"
#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/process/survey.h"
#include "tracer/sources/hardware/self_test.h"
#include "tracer/sources/target_checks.h"

namespace branchfuzz {
namespace {

/// A trial, or why there can be none.
struct Attempt {
    std::optional<TargetTrial> trial;
    std::string problem{};
};

Diagnosis availability(bool available, const std::string& reason) {
    return {{"available", available}, {"reason", reason}};
}

class Doctor {
public:
    Doctor(Target target, ByteView input) : target_(std::move(target)), input_(input) {}

    [[nodiscard]] Diagnosis diagnose(bool is_users) const {
        using enum LocalSource;
        pin_thread(core_);
        Diagnosis report;
        const Attempt own = attempt(target_.source, target_.spec.mode, is_users ? SIZE_MAX : 1);
        for (const LocalSource source : {pt, bts, soft, soft_pt}) {
            report["tracers"][name_of(source)] =
                judge(source, source == target_.source ? own : attempt(source, target_.spec.mode));
        }
        // As a crash is confirmed.
        const Attempt untouched = attempt(native, Mode::exec);
        report["confirmation"] = judge(native, untouched);

        if (const auto& trial = own.trial ? own.trial : untouched.trial)
            describe_runs(trial->description, report);
        if (is_users && own.trial) report["target"] = describe_target(*own.trial);
        report["problem"] = !own.trial ? own.problem
                            : untouched.trial
                                ? find_difference(*own.trial, untouched.trial->outcome)
                                : untouched.problem;
        return report;
    }

private:
    [[nodiscard]] Attempt attempt(LocalSource source, Mode mode, std::size_t most_runs = 1) const {
        if (uses_pmu(source)) {
            if (const auto problem = find_tracer_problem(source)) return {std::nullopt, *problem};
        }
        Target target = target_;
        target.source = source;
        target.spec.mode = mode;
        if (!is_translated(kind_of(source))) target.spec.checks = abi::Checks::none;
        try {
            TargetTrial trial = try_target(target, input_, most_runs, core_);
            if (trial.outcome.kind == Outcome::Kind::refused)
                return {std::nullopt, trial.outcome.refusal};
            return {std::move(trial)};
        } catch (const OwnFault&) {
            throw;
        } catch (const Error& error) {
            return {std::nullopt, error.what()};
        }
    }

    [[nodiscard]] Diagnosis judge(LocalSource source, const Attempt& tried) const {
        if (!tried.trial) return availability(false, tried.problem);
        std::string reason = fmt::format("{} {}", target_.name(), describe(tried.trial->outcome));
        if (source != LocalSource::native)
            reason += fmt::format(", after {} edges", tried.trial->edges);
        return availability(true, reason);
    }

    static void describe_runs(const Tracer::Description& runs, Diagnosis& report) {
        report["mode"] = {{"name", name_of(runs.mode)},
                          {"reason", runs.mode_reason},
                          {"snapshot", runs.snapshot_place}};
        report["containment"] = {{"files", runs.containment.files},
                                 {"network", runs.containment.network},
                                 {"signals", runs.containment.signals},
                                 {"summary", describe(runs.containment)}};
    }

    [[nodiscard]] Diagnosis describe_target(const TargetTrial& trial) const {
        const bool reads = trial.outcome.input_touched;
        return {
            {"tracer", trial.description.name()},
            {"covered", trial.covered},
            {"not_covered", trial.not_covered},
            {"launchers", target_.spec.launchers.paths},
            {"takes_turns", trial.outcome.has_threads},
            {"reads_input", reads},
            {"advice", reads ? "" : target_.ignored_input_message()},
            {"is_too_slow", !target_.timeout && trial.outcome.duration > CampaignOptions{}.timeout},
            {"runs", trial.runs},
            {"runs_per_second", std::round(trial.runs_per_second * 10) / 10},
            {"edges", trial.edges},
            {"stable_edges", trial.stable_edges},
            {"costs", measure_costs(trial)},
            {"memory_checks", judge_memory_checks()},
            {"functions", list_functions(trial)}};
    }

    [[nodiscard]] Diagnosis judge_memory_checks() const {
        if (has_own_heap(target_.spec)) return availability(false, "the heap is guarded already");
        Target checked = with_address_checks(target_);
        checked.spec.checks = std::max(checked.spec.checks, target_.spec.checks);
        const Attempt tried = Doctor(checked, input_).attempt(LocalSource::soft, checked.spec.mode);
        if (!tried.trial) return availability(false, tried.problem);
        const std::string& problem = tried.trial->description.heap_problem;
        if (!problem.empty()) return availability(false, problem);
        return availability(true,
                            fmt::format("{} {}", target_.name(), describe(tried.trial->outcome)));
    }

    [[nodiscard]] Diagnosis list_functions(const TargetTrial& trial) const {
        constexpr std::size_t kMostListed = 10;
        Diagnosis list = Diagnosis::array();
        if (target_.spec.feed != &Feed::file() || !is_translated(trial.description.kind) ||
            trial.outcome.was_killed() || !trial.outcome.input_touched || input_.size() < 2)
            return list;
        for (const FunctionSuggestion& found :
             find_functions(without_output(target_).spec, input_)) {
            if (list.size() == kMostListed || (found.share < 0.005 && !list.empty())) continue;
            list.push_back({{"options", found.options},
                            {"name", found.name},
                            {"given", found.given},
                            {"share", std::round(found.share * 1000) / 1000}});
        }
        return list;
    }

    /// The costliest first. Only `soft` can tell them.
    [[nodiscard]] Diagnosis measure_costs(const TargetTrial& trial) const {
        Diagnosis list = Diagnosis::array();
        if (target_.source != LocalSource::soft || trial.outcome.was_killed()) return list;
        const CostSurvey costs =
            survey_costs(without_output(target_).spec, input_, trial_timeout(target_), core_);
        const auto add = [&](const std::string& name, Duration time, double count,
                             const char* unit) {
            if (time <= Duration{}) return;
            list.push_back(
                {{"name", name},
                 {"microseconds", std::chrono::duration<double, std::micro>(time).count()},
                 {"count", count},
                 {"unit", unit}});
        };
        Duration rest = costs.total - costs.restoring;
        for (const CostSurvey::Call& call : costs.calls) {
            add(call.name, call.time, call.count, "calls");
            rest -= call.time;
        }
        add("restoring", costs.restoring, costs.restored_pages, "pages");
        add("the program's code", rest, 0, "");
        std::ranges::sort(list.get_ref<Diagnosis::array_t&>(), std::greater(),
                          [](const Diagnosis& cost) { return cost["microseconds"].get<double>(); });
        return list;
    }

    /// Empty if the traced runs ended as the untouched program can. `first` is how that did once.
    [[nodiscard]] std::string find_difference(const TargetTrial& trial,
                                              const Outcome& first) const {
        std::vector<Outcome> traced{trial.outcome};
        if (trial.other_outcome) traced.push_back(*trial.other_outcome);
        // Such a run ends with the child, and the untouched program with its launcher.
        if (trial.description.follows_child && trial.outcome.kind == Outcome::Kind::exited) {
            const Attempt whole = attempt(target_.source, Mode::fork);
            if (!whole.trial) return whole.problem;
            traced.front() = whole.trial->outcome;
        }
        for (const Outcome& outcome : traced) {
            if (outcome.is_memory_error() || end_alike(outcome, first) || can_end_natively(outcome))
                continue;
            return fmt::format(
                "{} does not run as it does natively: under the tracer {} it {}, and untouched it "
                "{}.\n--stderr FILE shows what it printed. Try --mode fork, --threads real or "
                "--no-repeatable.",
                target_.name(), trial.description.name(), describe(outcome), describe(first));
        }
        return {};
    }

    /// A program may end in several ways by itself.
    [[nodiscard]] bool can_end_natively(const Outcome& outcome) const {
        constexpr int kTries = 4;
        for (int i = 0; i < kTries; ++i) {
            const Attempt again = attempt(LocalSource::native, Mode::exec);
            if (again.trial && end_alike(outcome, again.trial->outcome)) return true;
            if (!again.trial || again.trial->outcome.was_killed()) break;
        }
        return false;
    }

    Target target_;
    ByteView input_;
    /// A worker shares one with its target too, which makes their hand-overs cheap.
    int core_ = choose_cores(1).front();
};

}  // namespace

Diagnosis diagnose(Target target, ByteView input, bool is_users) {
    return Doctor(std::move(target), input).diagnose(is_users);
}

Diagnosis diagnosis_of(const AgentReport& found) {
    Diagnosis report;
    for (const auto& [name, is_good, reason] : found.tracers)
        report["tracers"][name] = availability(is_good, reason);
    for (const auto& [name, is_good, reason] : found.self_test)
        report["self_test"][name] = {{"passed", is_good}, {"reason", reason}};
    return report;
}

}  // namespace branchfuzz
