#include "engine/cli/cov_findings.h"

#include "engine/cli/examiner_tracers.h"
#include "engine/replay/triage.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

bool has_ended_in(const InputCoverage& input, Outcome::Kind kind) {
    return input.outcome && input.outcome->kind == kind;
}

/// The TARGET part of a command that is given in the current folder.
Words target_words(const Target& target) {
    const TargetRecord& record = target.record;
    // `replay` finds the same record again, with its variables and its folder.
    if (target.is_recalled && record.folder != fs::current_path()) return {};
    Words words;
    for (const std::string& option : record.target_options) {
        constexpr std::string_view kVariable = "--env=";
        if (!option.starts_with(kVariable)) {
            words.push_back(option);
        } else if (!target.is_recalled) {
            words.push_back(option.substr(0, option.find('=', kVariable.size())));
        }
    }
    words.emplace_back("--");
    words.insert(words.end(), record.command.begin(), record.command.end());
    return words;
}

}  // namespace

std::map<std::uint32_t, std::string> replay_commands(const Target& target,
                                                     const CorpusCoverage& corpus) {
    const Words rest = target_words(target);
    std::map<std::uint32_t, std::string> commands;
    for (std::uint32_t index = 0; index < corpus.inputs.size(); ++index) {
        const InputCoverage& input = corpus.inputs[index];
        if (!has_ended_in(input, Outcome::Kind::crashed) &&
            !has_ended_in(input, Outcome::Kind::timed_out))
            continue;
        Words words{"branchfuzz", "replay", "-i", input.file.path};
        words.insert(words.end(), rest.begin(), rest.end());
        commands[index] = shell_words(words);
    }
    return commands;
}

std::map<std::uint32_t, InputFinding> examine_crashes(const Target& target, ModuleSet& modules,
                                                      const ProgramCoverage& coverage,
                                                      const std::string& workers) {
    constexpr std::size_t kMostExamined = 1000;
    std::deque<TriageJob> jobs(1);
    TriageJob& job = jobs.front();
    std::map<fs::path, std::uint32_t> numbers;
    for (std::uint32_t index = 0;
         index < coverage.corpus.inputs.size() && job.files.size() < kMostExamined; ++index) {
        const InputCoverage& input = coverage.corpus.inputs[index];
        if (!has_ended_in(input, Outcome::Kind::crashed)) continue;
        job.files.push_back(input.file);
        numbers[input.file.path] = index;
    }
    if (job.files.empty()) return {};
    equip(job, without_output(target), modules, coverage.code.symbolizer(), workers);
    job.search_cause = [](const CauseRequest&, CodeGuide&) { return CauseSearch{}; };

    const Triage sorted = triage(jobs);
    CodeGuide& guide = job.examiners.front().guide();
    std::map<std::uint32_t, InputFinding> findings;
    for (const Triage::Group& group : sorted.groups) {
        const CrashRecord& record = group.record;
        const Location place = record.places.empty() ? Location{} : record.places.front();
        for (const fs::path& path : group.inputs) {
            findings[numbers.at(path)] = {group.group.key(modules), record.verdict.title,
                                          modules.describe(place), guide.name_of(place).function,
                                          record.reproduced.crashes != 0};
        }
    }
    return findings;
}

}  // namespace branchfuzz
