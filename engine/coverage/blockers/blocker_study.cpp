#include "engine/coverage/blockers/blocker_study.h"

#include <set>

#include "engine/cause/branch_watch.h"
#include "engine/cause/subject.h"
#include "engine/coverage/blockers/blocker_values.h"
#include "engine/coverage/blockers/blocker_variables.h"
#include "engine/coverage/parallel.h"
#include "engine/store/crash_inputs.h"
#include "tracer/abi/messages.h"
#include "tracer/base/progress_bar.h"

namespace branchfuzz {
namespace {

/// What the run of one input has shown, by blocker.
struct FollowedInput {
    std::uint32_t number;
    Bytes content;
    /// The content is longer than the input, so its values are not those of the corpus.
    bool is_probe = false;
    std::uint64_t branches = 0;
    std::vector<BranchSighting> sightings{};
    std::map<std::size_t, std::vector<std::uint64_t>> operands{};
};

Bytes lengthened(Bytes input, std::size_t more) {
    for (std::size_t count = 0; count < more; ++count) input.push_back('A' + (count % 26));
    return input;
}

/// A server's compares are logged only for its last message, so a list is also cut after each of
/// its first few.
std::vector<Bytes> starts_of(const Bytes& list) {
    constexpr std::size_t kMostCuts = 15;
    const abi::Messages messages(list);
    std::vector<Bytes> starts;
    for (std::size_t end = 0; end < messages.end() && starts.size() < kMostCuts;) {
        end = messages.after(end);
        if (end < messages.end())
            starts.emplace_back(list.begin(), list.begin() + static_cast<std::ptrdiff_t>(end));
    }
    starts.push_back(list);
    return starts;
}

class BlockerStudy {
public:
    BlockerStudy(const ProgramCoverage& coverage, const StudyTools& tools,
                 std::span<const Blocker> blockers)
        : coverage_(coverage), tools_(tools), blockers_(blockers) {
        for (const ModuleCode& module : coverage.code.modules()) {
            if (module.module->image.link_address() != 0) hidden_.addresses.lowest = 1 << 22;
        }
        for (const Blocker& blocker : blockers) {
            const Decision& decision = decisions_.emplace_back(blocker.decision());
            evidence_.push_back({Callee(decision)});
            const auto place = [&](std::optional<std::size_t> step) {
                return step ? decision.at(*step) : Location{};
            };
            places_.push_back({blocker.at(), place(decision.compare), place(decision.call)});
        }
    }

    void survey_compares() {
        constexpr std::size_t kProbes = 8;
        using Purpose = CompareSurvey::Purpose;
        CompareSurvey survey(hidden_.addresses);
        for (std::size_t index = 0; index < places_.size(); ++index) {
            survey.watch(places_[index].compare);
            survey.watch(places_[index].call, evidence_[index].callee.takes_length);
        }
        const auto run = [&](ByteView input, Purpose purpose) {
            survey.run(*tools_.compares, input, tools_.timeout, purpose);
        };
        bool is_first = true;
        const std::vector<std::uint32_t> inputs = inputs_to_survey();
        ProgressBar progress("logging compares", inputs.size());
        for (std::size_t count = 0; count < inputs.size(); ++count, progress.advance()) {
            const Bytes input = content_of(inputs[count]);
            for (const Bytes& part :
                 tools_.takes_messages ? starts_of(input) : std::vector<Bytes>{input}) {
                run(part, Purpose::corpus);
                if (std::exchange(is_first, false)) run(part, Purpose::repeat);
            }
            if (count >= kProbes || tools_.takes_messages) continue;
            for (const std::size_t more : {std::size_t{1}, kProbeSize})
                run(lengthened(input, more), Purpose::probe);
        }
        for (std::size_t index = 0; index < places_.size(); ++index) {
            evidence_[index].compared = survey.at(places_[index].compare);
            evidence_[index].called = survey.at(places_[index].call);
        }
    }

    /// Each input that is followed tells of all the blockers that it passes. A round has a fixed
    /// size, so that the number of cores changes no answer.
    void follow_inputs() {
        constexpr int kRounds = 6;
        constexpr std::size_t kInputsInRound = 4;
        constexpr std::uint64_t kMostBranches = 20'000'000;
        ProgressBar progress("following inputs", kRounds);
        std::uint64_t branches_left = kMostBranches;
        for (int round = 0; round < kRounds && branches_left != 0; ++round, progress.advance()) {
            // The first shows whether the program can be followed at all.
            std::vector<FollowedInput> inputs =
                round + 1 == kRounds ? choose_probes(kInputsInRound)
                                     : choose_inputs(round == 0 ? 1 : kInputsInRound);
            follow_all(inputs, branches_left);
            if (round == 0 && std::ranges::all_of(
                                  inputs, [](const auto& each) { return each.sightings.empty(); }))
                return;
            for (const FollowedInput& input : inputs) {
                branches_left -= std::min(branches_left, input.branches);
                for (std::size_t index = 0; index < input.sightings.size(); ++index)
                    add_evidence(index, input);
            }
        }
    }

    [[nodiscard]] std::vector<Explanation> finish() const {
        std::vector<Explanation> explanations;
        explanations.reserve(blockers_.size());
        for (std::size_t index = 0; index < blockers_.size(); ++index)
            explanations.push_back(explanation_of(index));
        doubt_settings(coverage_, blockers_, explanations);
        return explanations;
    }

private:
    [[nodiscard]] Explanation explanation_of(std::size_t index) const {
        return explain(blockers_[index], decisions_[index], evidence_[index], hidden_);
    }

    [[nodiscard]] bool can_run(std::uint32_t input) const {
        const std::optional<Outcome>& outcome = coverage_.corpus.inputs[input].outcome;
        return outcome && !outcome->was_killed();
    }

    [[nodiscard]] Bytes content_of(std::uint32_t input) const {
        return read_seed(coverage_.corpus.inputs[input].file, tools_.largest_input)
            .value_or(Bytes());
    }

    /// The smallest input of each blocker and of each edge, as many as are thought enough.
    [[nodiscard]] std::vector<std::uint32_t> inputs_to_survey() const {
        constexpr std::size_t kMostInputs = 400;
        constexpr std::uint64_t kMostEdges = 100'000'000;
        const CorpusCoverage& corpus = coverage_.corpus;
        std::uint64_t edges = 0;
        for (const EdgeCoverage& each : corpus.edges) edges += each.count;
        const std::size_t most = std::clamp<std::size_t>(
            kMostEdges / ((edges / corpus.inputs.size()) + 1), 2, kMostInputs);
        std::vector<std::uint32_t> inputs;
        std::vector<bool> is_taken(corpus.inputs.size());
        const auto take = [&](std::uint32_t input) {
            if (inputs.size() == most || is_taken[input] || !can_run(input)) return;
            is_taken[input] = true;
            inputs.push_back(input);
        };
        for (const Blocker& blocker : blockers_) take(blocker.smallest_input);
        for (const EdgeCoverage* each : in_report_order(corpus.edges, coverage_.code.module_set()))
            take(each->smallest_input);
        // Inputs that take the same edges may still differ in their values.
        for (std::uint32_t input = 0; input < corpus.inputs.size(); ++input) take(input);
        return inputs;
    }

    [[nodiscard]] bool wants_own_input(std::size_t index) const {
        const Evidence& evidence = evidence_[index];
        return !evidence.is_followed ||
               (evidence.input == kNone && explanation_of(index).dependence == Dependence::input);
    }

    /// Those of the highest blockers that still want theirs.
    std::vector<FollowedInput> choose_inputs(std::size_t count) {
        std::vector<FollowedInput> inputs;
        for (std::size_t index = 0; index < blockers_.size() && inputs.size() < count; ++index) {
            const std::uint32_t input = blockers_[index].smallest_input;
            if (!followed_.contains(input) && can_run(input) &&
                coverage_.corpus.inputs[input].file.size != 0 && wants_own_input(index)) {
                followed_.insert(input);
                inputs.push_back({input, content_of(input)});
            }
        }
        return inputs;
    }

    /// A part of a buffer that a short input has left untouched looks like a setting.
    [[nodiscard]] std::vector<FollowedInput> choose_probes(std::size_t count) const {
        std::vector<FollowedInput> inputs;
        for (std::size_t index = 0; index < blockers_.size() && inputs.size() < count; ++index) {
            const std::uint32_t input = blockers_[index].smallest_input;
            if (evidence_[index].is_followed && evidence_[index].is_settled && can_run(input) &&
                std::ranges::count(inputs, input, &FollowedInput::number) == 0)
                inputs.push_back({input, lengthened(content_of(input), kProbeSize), true});
        }
        return inputs;
    }

    /// Those that decide the blocker, unless it has some already.
    [[nodiscard]] InputSpan first_bytes(std::size_t index, const BranchSighting& sighting) const {
        const Evidence& evidence = evidence_[index];
        if (evidence.input != kNone) return {};
        const bool reads_text =
            compares_strings(evidence) || evidence.callee.kind == Callee::Kind::scans;
        return sighting.bytes.is_empty() && reads_text ? sighting.bytes_in_call : sighting.bytes;
    }

    /// Thread-safe. It leaves `input` without sightings if its run is too long, or has no history.
    void follow(FollowedInput& input, std::uint64_t most_branches) const try {
        const std::unique_ptr<History> history = tools_.history(input.content);
        input.branches = history->end().ticks;
        if (input.branches > most_branches) return;
        CodeGuide guide(coverage_.code.module_set(), coverage_.code.symbolizer());
        input.sightings = watch_branches(*history, guide, places_, input.content.size());
        std::multimap<Moment, std::size_t> to_read;
        for (std::size_t index = 0; index < input.sightings.size(); ++index) {
            const BranchSighting& sighting = input.sightings[index];
            if (sighting.compare && (!first_bytes(index, sighting).is_empty() ||
                                     evidence_[index].compared.numbers[0].values.empty()))
                to_read.emplace(*sighting.compare, index);
        }
        for (const auto& [moment, index] : to_read) {
            history->go_to(moment);
            input.operands[index] = operand_values(*history);
        }
    } catch (const NoHistory&) {
        input.sightings.clear();
    }

    void follow_all(std::span<FollowedInput> inputs, std::uint64_t most_branches) const {
        const std::size_t lanes = tools_.has_workers ? inputs.size() : 1;
        for_each_index(lanes, [&](std::size_t lane) {
            for (std::size_t index = lane; index < inputs.size(); index += lanes)
                follow(inputs[index], most_branches / inputs.size());
        });
    }

    void add_evidence(std::size_t index, const FollowedInput& input) {
        const BranchSighting& sighting = input.sightings[index];
        Evidence& evidence = evidence_[index];
        if (!sighting.has_run) return;
        evidence.is_followed = evidence.is_followed || !input.is_probe;
        evidence.is_settled = evidence.is_settled && sighting.is_settled;
        const auto read = input.operands.find(index);
        const std::vector<std::uint64_t> operands =
            read != input.operands.end() ? read->second : std::vector<std::uint64_t>();
        for (std::size_t side = 0;
             side < std::min<std::size_t>(operands.size(), 2) && !input.is_probe; ++side)
            evidence.compared.numbers[side].add(operands[side]);
        if (const InputSpan bytes = first_bytes(index, sighting); !bytes.is_empty()) {
            note_bytes(evidence, input.number, bytes, input.content);
            evidence.operands = operands;
        }
    }

    static void note_bytes(Evidence& evidence, std::uint32_t input, InputSpan bytes,
                           const Bytes& content) {
        constexpr std::size_t kLongestString = 64;
        const auto part = [&](std::size_t first, std::size_t end) {
            const ByteView kept = ByteView(content).first(std::min(end, content.size()));
            return Bytes(kept.begin() + static_cast<std::ptrdiff_t>(first), kept.end());
        };
        evidence.input = input;
        evidence.bytes = bytes;
        evidence.is_at_end = bytes.last + 1 == content.size();
        if (bytes.last - bytes.first < sizeof(std::uint64_t))
            evidence.content = part(bytes.first, bytes.last + 1);
        evidence.surroundings =
            part(bytes.first - std::min<std::size_t>(bytes.first, kLongestString),
                 bytes.first + kLongestString);
    }

    const ProgramCoverage& coverage_;
    const StudyTools& tools_;
    std::set<std::uint32_t> followed_;
    HiddenValues hidden_{.secrets = tools_.secrets};
    /// These four are in one order.
    std::span<const Blocker> blockers_;
    std::vector<Decision> decisions_;
    std::vector<WatchedBranch> places_;
    std::vector<Evidence> evidence_;
};

}  // namespace

std::vector<Explanation> study_blockers(const ProgramCoverage& coverage, const StudyTools& tools,
                                        std::span<const Blocker> blockers) {
    constexpr std::size_t kMostStudied = 5000;
    if (blockers.empty()) return {};
    BlockerStudy study(coverage, tools, blockers.first(std::min(blockers.size(), kMostStudied)));
    if (tools.compares) study.survey_compares();
    if (tools.history) study.follow_inputs();
    return study.finish();
}

}  // namespace branchfuzz
