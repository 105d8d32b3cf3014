#include "tracer/process/survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/files.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using SurveyClock = std::chrono::steady_clock;

struct SurveyIsOver {};

Placement room_for(ByteView input) {
    return {.largest_input = std::max(input.size(), Placement{}.largest_input)};
}

std::span<const abi::ExecutedProgram> programs_in(const abi::Survey& survey) {
    return std::span(survey.programs)
        .first(std::min<std::size_t>(survey.program_count, survey.programs.size()));
}

void clear_costs(abi::Survey& survey) {
    for (abi::CallCost& call : survey.calls) {
        call.count = 0;
        call.nanoseconds = 0;
    }
    survey.restoring_time = 0;
    survey.restored_pages = 0;
}

CostSurvey read_costs(const abi::Survey& survey, Duration running, std::int64_t runs) {
    const auto average = [&](std::uint64_t sum) {
        return static_cast<double>(sum) / static_cast<double>(runs);
    };
    CostSurvey costs{.restoring = Duration(survey.restoring_time / runs),
                     .restored_pages = average(survey.restored_pages)};
    costs.total = (running / runs) + costs.restoring;
    for (const abi::CallCost& call : survey.calls) {
        if (call.count == 0) continue;
        costs.calls.push_back({std::string(call.name.view()), average(call.count),
                               Duration(call.nanoseconds / runs)});
    }
    std::ranges::sort(costs.calls, std::greater(), &CostSurvey::Call::time);
    return costs;
}

TargetSpec for_programs(TargetSpec spec) {
    spec.mode = Mode::exec;
    spec.surveys = true;
    spec.launchers = {};
    spec.checks = abi::Checks::none;
    return spec;
}

}  // namespace

ProgramSurveyor::ProgramSurveyor(const TargetSpec& spec, ByteView input, Duration timeout)
    : input_(input),
      timeout_(timeout),
      // In any other mode, the start-up has to fit in the timeout.
      patience_(spec.mode == Mode::automatic || spec.mode == Mode::snapshot
                    ? spec.snapshot_patience + timeout
                    : timeout),
      process_(for_programs(spec), abi::Execution::counters, room_for(input)) {}

ProgramSurvey ProgramSurveyor::survey_with(const Launchers& launchers, int status) {
    abi::Survey::StandIn& stand_in = process_.channel().survey.stand_in;
    stand_in.program.assign(launchers.followed_program);
    stand_in.after = launchers.followed_after;
    stand_in.status = status;
    ProgramSurvey found = survey();
    stand_in.program.assign({});
    return found;
}

ProgramSurvey ProgramSurveyor::survey() {
    const abi::Channel& channel = process_.channel();
    process_.start([] {}, [] {});

    const auto own_time = [&] {
        return SurveyClock::now().time_since_epoch() - Duration(channel.control.run.excused);
    };
    const Duration start = own_time();
    Duration last_unread = start;
    bool has_said = false;
    const auto watch = [&] {
        if (std::ranges::none_of(programs_in(channel.survey), [](const abi::ExecutedProgram& each) {
                return each.has_read_input.load();
            }))
            last_unread = own_time();
        if (last_unread - start >= std::chrono::seconds(2) && !std::exchange(has_said, true))
            note_delay(
                fmt::format("waiting for {} to read its input, to see which of its programs does",
                            shown(process_.spec().program())));
        if (own_time() - last_unread > timeout_) throw SurveyIsOver{};
    };
    ProgramSurvey survey;
    try {
        survey.is_whole = !process_.run({&input_, 1}, patience_, watch).was_killed();
    } catch (const SurveyIsOver&) {
        survey.is_whole = false;
    }
    process_.stop();

    for (const abi::ExecutedProgram& program : programs_in(channel.survey)) {
        const bool has_parent = program.parent < survey.programs.size();
        survey.programs.push_back({std::string(program.path.view()),
                                   has_parent ? std::optional(program.parent) : std::nullopt,
                                   program.is_first_process, program.has_read_input,
                                   program.is_piped});
    }
    if (survey.programs.size() < channel.survey.program_count) survey.is_whole = false;
    return survey;
}

FunctionSurvey survey_function(TargetSpec spec, ByteView input) {
    spec = for_programs(std::move(spec));
    spec.surveys = false;
    spec.function.only_reaches = spec.function.until.empty();
    const Duration patience = spec.snapshot_patience;
    TargetProcess process(std::move(spec), abi::Execution::counters, room_for(input));
    process.start([] {}, [] {});

    const abi::Channel& channel = process.channel();
    FunctionSurvey survey{process.run({&input, 1}, patience, [] {}),
                          channel.control.run.has_entered_function,
                          process.marker().has_marked(abi::CodeMark::Kind::function),
                          channel.control.run.has_ended_function,
                          process.marker().has_marked(abi::CodeMark::Kind::until)};
    process.stop();
    const std::size_t sightings =
        std::min<std::size_t>(channel.sightings.count, channel.sightings.all.size());
    survey.sightings.assign(channel.sightings.all.begin(),
                            channel.sightings.all.begin() + sightings);
    for (abi::ModuleNumber number = 0; number <= channel.modules.last(); ++number)
        survey.modules.emplace_back(channel.modules.records[number].path.view());
    std::erase_if(survey.sightings, [&](const abi::Sighting& each) {
        return each.module == 0 || each.module >= survey.modules.size();
    });
    return survey;
}

CostSurvey survey_costs(TargetSpec spec, ByteView input, Duration timeout, int core) {
    spec.surveys = true;
    TargetProcess process(std::move(spec), abi::Execution::counters,
                          {core, room_for(input).largest_input});
    const auto run = [&] {
        process.start([] {}, [] {});
        return process.run({&input, 1}, timeout, [] {}).real_time();
    };
    run();
    clear_costs(process.channel().survey);

    const SurveyClock::time_point end = SurveyClock::now() + std::chrono::milliseconds(500);
    Duration running{};
    std::int64_t runs = 0;
    do {
        running += run();
        ++runs;
    } while (SurveyClock::now() < end);
    process.stop();
    return read_costs(process.channel().survey, running, runs);
}

}  // namespace branchfuzz
