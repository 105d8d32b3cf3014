#include "engine/coverage/blockers/blocker_study.h"

#include <set>

#include "engine/cause/branch_watch.h"
#include "engine/cause/subject.h"
#include "engine/coverage/blockers/blocker_values.h"
#include "engine/coverage/blockers/blocker_variables.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/progress_bar.h"

namespace branchfuzz {
namespace {

class BlockerStudy {
public:
    BlockerStudy(const ProgramCoverage& coverage, const StudyTools& tools,
                 std::span<const Blocker> blockers)
        : coverage_(coverage), tools_(tools), blockers_(blockers), evidence_(blockers.size()) {
        for (const ModuleCode& module : coverage.code.modules()) {
            if (module.module->image.link_address() != 0) addresses_.lowest = 1 << 22;
        }
        for (const Blocker& blocker : blockers) {
            const Decision& decision = decisions_.emplace_back(blocker.decision());
            const auto place = [&](std::optional<std::size_t> step) {
                return step ? decision.at(*step) : Location{};
            };
            places_.push_back({blocker.at(), place(decision.compare), place(decision.call)});
        }
    }

    void survey_compares() {
        constexpr std::size_t kProbes = 8;
        using Purpose = CompareSurvey::Purpose;
        CompareSurvey survey(addresses_);
        for (const WatchedBranch& place : places_) {
            survey.watch(place.compare);
            survey.watch(place.call);
        }
        const std::vector<std::uint32_t> inputs = inputs_to_survey();
        ProgressBar progress("logging compares", inputs.size());
        for (std::size_t count = 0; count < inputs.size(); ++count, progress.advance()) {
            Bytes input = content_of(inputs[count]);
            survey.run(*tools_.compares, input, tools_.timeout, Purpose::corpus);
            if (count == 0) survey.run(*tools_.compares, input, tools_.timeout, Purpose::repeat);
            if (count >= kProbes) continue;
            // No byte tells the input's size, so only another size shows what depends on that.
            input.push_back('\n');
            survey.run(*tools_.compares, input, tools_.timeout, Purpose::probe);
        }
        for (std::size_t index = 0; index < places_.size(); ++index) {
            evidence_[index].compared = survey.at(places_[index].compare);
            evidence_[index].called = survey.at(places_[index].call);
        }
    }

    /// Each input that is followed tells of all the blockers that it passes.
    void follow_inputs() {
        constexpr std::size_t kMostInputs = 16;
        constexpr std::uint64_t kMostBranches = 10'000'000;
        std::set<std::uint32_t> followed;
        std::uint64_t branches = 0;
        ProgressBar progress("following inputs", kMostInputs);
        for (std::size_t index = 0; index < blockers_.size() && followed.size() < kMostInputs;
             ++index) {
            const std::uint32_t input = blockers_[index].smallest_input;
            if (!wants_own_input(index) || !can_run(input) ||
                coverage_.corpus.inputs[input].file.size == 0 || !followed.insert(input).second)
                continue;
            const Bytes content = content_of(input);
            try {
                const std::unique_ptr<History> history = tools_.history(content);
                branches += history->end().ticks;
                if (branches > kMostBranches) return;
                follow(*history, input, content);
            } catch (const NoHistory&) {
                if (followed.size() == 1) return;
            }
            progress.advance();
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
        return explain(blockers_[index], decisions_[index], evidence_[index], addresses_);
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
        constexpr std::size_t kMostInputs = 1000;
        constexpr std::uint64_t kMostEdges = 200'000'000;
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

    void follow(History& history, std::uint32_t input, const Bytes& content) {
        const std::vector<BranchSighting> sightings =
            watch_branches(history, guide_, places_, content.size());
        std::multimap<Moment, Evidence*> to_read;
        for (std::size_t index = 0; index < sightings.size(); ++index) {
            const BranchSighting& sighting = sightings[index];
            Evidence& evidence = evidence_[index];
            if (!sighting.has_run) continue;
            const bool is_first = !std::exchange(evidence.is_followed, true);
            evidence.is_settled = evidence.is_settled && sighting.is_settled;
            const InputSpan bytes =
                sighting.bytes.is_empty() && compares_strings(decisions_[index], evidence)
                    ? sighting.bytes_in_call
                    : sighting.bytes;
            const bool has_first_bytes = evidence.input == kNone && !bytes.is_empty();
            if (has_first_bytes) note_bytes(evidence, input, bytes, content);
            const bool lacks_values = is_first && evidence.compared.numbers[0].values.empty();
            if (sighting.compare && (has_first_bytes || lacks_values))
                to_read.emplace(*sighting.compare, &evidence);
        }
        for (const auto& [moment, evidence] : to_read) {
            history.go_to(moment);
            evidence->operands = operand_values(history);
            for (std::size_t side = 0; side < std::min<std::size_t>(evidence->operands.size(), 2);
                 ++side)
                evidence->compared.numbers[side].add(evidence->operands[side]);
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
        if (bytes.last - bytes.first < sizeof(std::uint64_t))
            evidence.content = part(bytes.first, bytes.last + 1);
        evidence.surroundings =
            part(bytes.first - std::min<std::size_t>(bytes.first, kLongestString),
                 bytes.first + kLongestString);
    }

    const ProgramCoverage& coverage_;
    const StudyTools& tools_;
    CodeGuide guide_{coverage_.code.module_set(), coverage_.code.symbolizer()};
    AddressRange addresses_;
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
