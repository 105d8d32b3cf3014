#include <charconv>

#include "engine/cli/outputs.h"
#include "engine/cli/recording_options.h"
#include "engine/cli/replay_sources.h"
#include "engine/cli/verbs.h"
#include "engine/crash/portable_record.h"
#include "engine/replay/replay.h"
#include "engine/store/crash_inputs.h"
#include "engine/store/own_targets.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

struct Format {
    /// What it shows besides the record's summary.
    enum class Shows : std::uint8_t { nothing, cause, branches, states };

    std::string name;
    void (*write)(const Replay&, Output&);
    Shows shows = Shows::branches;
};

void write_input(const Replay& replay, Output& out) {
    out.write(as_text(replay.record.input));
}

/// `record` is no view, and is written as a whole.
const std::array kFormats{Format{"text", write_text, Format::Shows::cause},
                          Format{"json", write_json, Format::Shows::cause},
                          Format{"html", write_html, Format::Shows::cause},
                          Format{"branches", write_branches},
                          Format{"calls", write_calls},
                          Format{"insns", write_instructions},
                          Format{"tenet", write_tenet, Format::Shows::states},
                          Format{"perfetto", write_perfetto},
                          Format{"perf", write_perf},
                          Format{"record", nullptr, Format::Shows::nothing},
                          Format{"input", write_input, Format::Shows::nothing}};

struct ReplayArguments {
    std::string input;
    std::string format = "text";
    std::string output;
    std::string last;
    std::string thread;
    std::string base;
    std::string against;
    bool timing = false;
    ScheduleOption schedule;
    TargetOptions target;
    RecordingOptions recording;
};

void add_options(OptionParser& parser, ReplayArguments& given) {
    parser.add_value("-i,--input", "INPUT", given.input,
                     "An input to run, or a crash record for its input");
    parser.add_value(
        "--format", "NAME", given.format,
        "text, json, html, branches, calls, insns, tenet, perfetto, perf, record or input");
    parser.add_value("-o,--output", "FILE", given.output, "Write there, not to standard output");
    parser.add_value("--last", "N", given.last, "Show only the last N branches");
    parser.add_value("--thread", "ID", given.thread, "Show only this thread or process");
    parser.add_value("--rebase", "ADDRESS", given.base, "The program's address, in tenet and perf");
    parser.add_value("--against", "INPUT", given.against, "Compare with the run of a good input");
    parser.add_flag("--timing", given.timing, "Ask the tracer pt for times and cycles");
    given.schedule.add_to(parser);
    given.target.add_to(parser);
    given.recording.add_to(parser);
}

const Format& check_arguments(const ReplayArguments& given) {
    Words names;
    for (const Format& format : kFormats) names.push_back(format.name);
    check_format(given.format, names);
    if (!given.against.empty() && given.format != "text")
        throw Error("--against is shown only as text.\nLeave out --format.");
    if (given.format == "record" && given.output.empty())
        throw Error("--format record needs a file.\nGive -o FILE.");
    if (given.format == "input" && given.output.empty() && isatty(STDOUT_FILENO) != 0)
        throw Error("--format input is not for a terminal.\nGive -o FILE.");
    if (given.format == "perf" && given.output.empty() && isatty(STDOUT_FILENO) != 0)
        throw Error("--format perf is not for a terminal.\nGive -o perf.data.");
    return *std::ranges::find(kFormats, given.format, &Format::name);
}

std::uint64_t parse_base(std::string_view text) {
    constexpr std::uint64_t kUserSpace = std::uint64_t{1} << 47;
    const std::string_view digits = text.substr(text.starts_with("0x") ? 2 : 0);
    std::uint64_t base = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), base, 16);
    if (error == std::errc{} && end == digits.end() && base < kUserSpace) return base;
    throw Error("--rebase takes a hexadecimal address such as 0x400000, not '{}'.",
                printable(text));
}

Replay plan_replay(const ReplayArguments& given, const CrashRecord& record, CodeGuide& guide) {
    Replay replay{record, guide};
    if (!given.last.empty()) replay.last = parse_number("--last", given.last, 1, UINT64_MAX);
    if (!given.thread.empty())
        replay.thread = parse_number("--thread", given.thread, 0, UINT32_MAX);
    if (!given.base.empty()) replay.base = parse_base(given.base);
    return replay;
}

/// Throws an Error if the record has no branches, and warns if they are not those of its outcome.
void need_trace(const CrashRecord& record, const fs::path& source) {
    if (record.origin == CrashRecord::TraceOrigin::none) {
        throw Error(
            "{} has no branches in order: the tracer {} gives none, and no rerun gave its "
            "crash.\n`replay` without --format shows what is known.",
            shown(source), printable(record.tracer));
    }
    if (!record.other_ending.empty()) {
        warn(fmt::format("the traced run of {} {}, unlike the untouched program", shown(source),
                         record.other_ending));
    }
}

/// A record of a good run is taken as it is, unless a program is named.
void compare(const Replay& replay, ReplaySources& sources, const InputFile& file,
             bool names_program, Output& out) {
    const fs::path& against = file.path;
    const CrashRecord good = is_crash_record(against) && !names_program
                                 ? sources.read({.trace = against})
                                 : sources.run(file).record;
    need_trace(good, against);
    if (good.crashed())
        warn(fmt::format("on {}, the program {} too", shown(against), describe(good.outcome)));
    write_comparison(replay, good, out);
}

void check_outputs(const ReplayArguments& given, std::span<const InputFile> files,
                   const std::optional<Target>& target,
                   const std::optional<RecordingSpec>& recording) {
    using enum OutputCheck::Holds;
    OutputCheck check(given.output, given.format == "record" ? crash_record : report);
    if (target) check.add_target(*target);
    if (recording) check_recording_is_kept(check, *recording);
    check.keep(files);
}

void save(CrashRecord& record, CodeGuide& guide, Output& out) {
    make_portable(guide, record);
    write_crash_record(record, guide.modules(), [&](ByteView bytes) { out.write(as_text(bytes)); });
}

/// What is to be shown, and then any run to compare it with.
std::vector<InputFile> find_files(const ReplayArguments& given,
                                  const std::optional<RecordingSpec>& recording) {
    if (!recording && given.input.empty())
        throw Error("replay needs -i INPUT or --trace FILE.\nSee `branchfuzz replay --help`.");
    const InputFile file =
        recording ? InputFile{recording->trace} : find_one_crash(given.input, "replay");
    if (given.format == "input" && !is_crash_record(file.path))
        throw Error(
            "--format input takes the input out of a crash record, and {} is none.\nGive a file in "
            "a campaign's records/.",
            shown(file.path));
    std::vector<InputFile> files{file};
    if (!given.against.empty()) files.push_back(find_one_crash(given.against, "--against"));
    return files;
}

/// Nothing if the input is a record whose program cannot be run here, and no other is named.
std::optional<Target> find_target(const ReplayArguments& given, const Words& command,
                                  const InputFile& file) {
    const bool may_read = is_crash_record(file.path) && !given.target.names_program(command);
    if (may_read && given.format == "input") return std::nullopt;
    try {
        return given.target.resolve(command, {file.path, Recall::For::any});
    } catch (const Error& error) {
        if (!may_read) throw;
        warn(fmt::format("{}\nSo nothing is run, and this is the run that the record holds.",
                         error.what()));
        return std::nullopt;
    }
}

constexpr const char* kNeedsProgram =
    "that takes the program, and this is only a record; `replay -i` runs it again";

/// Null, with a note that says why, if there is none.
std::unique_ptr<History> history_for_states(ReplaySources& sources, const CrashRecord& record,
                                            bool has_run) {
    std::string obstacle = has_run ? "a hang has no end" : kNeedsProgram;
    try {
        if (has_run && record.outcome.kind != Outcome::Kind::timed_out)
            return sources.history_of(record);
    } catch (const NoHistory& error) {
        obstacle = first_sentence(error.what());
    }
    note("this has no registers or memory: " + obstacle);
    return nullptr;
}

/// A hang counts if its input is known to have failed.
bool is_failure(const CrashRecord& record, const fs::path& source) {
    return record.crashed() ||
           (record.outcome.kind == Outcome::Kind::timed_out && is_finding(source));
}

}  // namespace

int replay_verb(const Arguments& arguments) {
    OptionParser parser("replay", "Shows how a run ended, why, and how it got there.",
                        "branchfuzz replay -i crash -- readelf -a @@");
    ReplayArguments given;
    add_options(parser, given);
    if (!parser.parse(arguments.options)) return kExitDone;
    const Format& format = check_arguments(given);
    const std::optional<RecordingSpec> recording = given.recording.resolve(
        !given.input.empty() || !arguments.command.empty(), given.target.modules(), "");
    std::vector<InputFile> files = find_files(given, recording);
    const InputFile file = files.front();

    std::optional<Target> target =
        recording ? std::nullopt : find_target(given, arguments.command, file);
    check_outputs(given, files, target, recording);
    Output out(given.output);
    if (target) prepare_to_run(*target, files);
    ReplaySources sources(target, given.timing, given.schedule);
    Examination run;
    CrashRecord& record = run.record;
    Replay replay = plan_replay(given, record, sources.guide());
    if (target) open_streams(*target);
    run = target ? sources.run(files.front())
                 : Examination{sources.read(recording.value_or(RecordingSpec{.trace = file.path}))};
    check_thread(replay);
    if (format.shows >= Format::Shows::branches || !given.against.empty())
        need_trace(record, file.path);
    if (given.format != "text" && !record.crashed() && !recording)
        note(fmt::format("{}: {}", record.verdict.title, record.verdict.detail));
    if (format.shows == Format::Shows::cause && given.against.empty())
        replay.cause = target ? sources.cause_of(run) : CauseSearch{{}, kNeedsProgram};
    const std::unique_ptr<History> history =
        format.shows == Format::Shows::states
            ? history_for_states(sources, record, target.has_value())
            : nullptr;
    replay.history = history.get();
    out.fill([&] {
        if (!given.against.empty())
            return compare(replay, sources, files.back(),
                           given.target.names_program(arguments.command), out);
        if (format.write != nullptr) return format.write(replay, out);
        if (target) remember_as_own({record.target});
        save(record, sources.guide(), out);
    });
    return given.format != "input" && is_failure(record, file.path) ? kExitFoundCrash : kExitDone;
}

}  // namespace branchfuzz
