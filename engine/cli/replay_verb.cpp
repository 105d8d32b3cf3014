#include <charconv>

#include "engine/cli/examiner_tracers.h"
#include "engine/cli/recording_options.h"
#include "engine/cli/verbs.h"
#include "engine/crash/portable_record.h"
#include "engine/replay/replay.h"
#include "engine/store/campaign_folder.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

struct Format {
    std::string name;
    void (*write)(const Replay&, Output&);
};

/// `record` is no view, and is written as a whole.
const std::array kFormats{Format{"text", write_text},   Format{"branches", write_branches},
                          Format{"calls", write_calls}, Format{"insns", write_instructions},
                          Format{"tenet", write_tenet}, Format{"perfetto", write_perfetto},
                          Format{"perf", write_perf},   Format{"record", nullptr}};

struct ReplayArguments {
    std::string input;
    std::string format = "text";
    std::string output;
    std::string last;
    std::string thread;
    std::string base;
    std::string against;
    bool timing = false;
    TargetOptions target;
    RecordingOptions recording;
    Words command;
};

void add_options(OptionParser& parser, ReplayArguments& given) {
    parser.add_value("-i,--input", "INPUT", given.input, "An input to run, or a crash record");
    parser.add_value("--format", "NAME", given.format,
                     "text, branches, calls, insns, tenet, perfetto, perf or record");
    parser.add_value("-o,--output", "FILE", given.output, "Write there, not to standard output");
    parser.add_value("--last", "N", given.last, "Show only the last N branches");
    parser.add_value("--thread", "ID", given.thread, "Show only this thread or process");
    parser.add_value("--rebase", "ADDRESS", given.base, "The program's address, in tenet and perf");
    parser.add_value("--against", "INPUT", given.against, "Compare with the run of a good input");
    parser.add_flag("--timing", given.timing, "Ask the tracer pt for times and cycles");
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

/// Makes records of what the command line names, with one set of modules for all of them.
class Sources {
public:
    explicit Sources(const ReplayArguments& given) : given_(given) {}

    CodeGuide& guide() { return guide_; }

    CrashRecord read(const RecordingSpec& spec) {
        if (!is_crash_record(spec.trace)) {
            return examine_recording(
                guide_, [&](TraceSink& sink) { play_recording(spec, modules_, sink); });
        }
        CrashRecord record = read_crash_record(Spool::of_file(spec.trace), spec.trace, modules_,
                                               find_same_build, spec.symfs);
        guide_.adopt(record.names);
        return record;
    }

    /// A crash record is read, unless there is a program to give its input to.
    CrashRecord open(const InputFile& file) {
        if (given_.command.empty() && is_crash_record(file.path)) return read({.trace = file.path});
        if (given_.input.empty()) {
            throw Error(
                "{} is no crash record, and --trace names no program to run it.\nReplay it "
                "with --format record, and give --against that.",
                shown(file.path));
        }
        if (!target_) target_ = given_.target.resolve(given_.command, given_.input);
        CrashRecord record = run(*target_, read_crash_input(file));
        compare_with_earlier(record,
                             is_crash_record(file.path) ? file.path : record_path_of(file.path));
        return record;
    }

private:
    CrashRecord run(const Target& target, const Bytes& input) {
        const Duration timeout = examining_timeout(target);
        Examiner examiner(make_examiner_tracers(target, modules_, {.largest_input = input.size()}),
                          modules_, symbolizer_);
        CrashRecord record = examiner
                                 .examine({.input = input,
                                           .timeout = timeout,
                                           .tries = 5,
                                           .traces_any_run = true,
                                           .timing = given_.timing})
                                 .record;
        check_modules(target, examiner.modules_seen());
        if (!record.outcome.input_touched) warn(target.ignored_input_message());
        if (given_.timing && record.tracer != "pt")
            warn(fmt::format("the tracer {} has no clock, so no times are shown", record.tracer));
        if (record.crashed()) examiner.count_reproductions(record, timeout);
        identify_files(record);
        return record;
    }

    /// Says what has changed since the record at `path` was written, if there is one.
    void compare_with_earlier(const CrashRecord& now, const fs::path& path) const {
        if (!is_crash_record(path)) return;
        ModuleSet recorded;
        CrashRecord earlier;
        try {
            earlier = read_crash_record(Spool::of_file(path), path, recorded, as_recorded);
        } catch (const Error& error) {
            warn(error.what());
            return;
        }
        for (const ModuleId old_id : earlier.trace.numbers.ids()) {
            for (const ModuleId new_id : now.trace.numbers.ids())
                warn_if_rebuilt(recorded.at(old_id), modules_.at(new_id));
        }
        if (earlier.crashed() && !now.crashed()) {
            warn(
                fmt::format("this input no longer crashes. The crash that it gave is kept:\n"
                            "branchfuzz replay --trace {}",
                            shell_words({path})));
        }
    }

    static void warn_if_rebuilt(const Module& earlier, const Module& now) {
        if (earlier.name != now.name || earlier.image.identity() == now.image.identity()) return;
        warn(fmt::format(
            "{} has been rebuilt since this crash was found: its build id was {}, and is {}",
            now.name, earlier.image.identity(), now.image.identity()));
    }

    const ReplayArguments& given_;
    ModuleSet modules_;
    Symbolizer symbolizer_{modules_};
    CodeGuide guide_{modules_, symbolizer_};
    std::optional<Target> target_;
};

void need_trace(const CrashRecord& record, const std::string& source) {
    if (record.origin == CrashRecord::Origin::none) {
        throw Error(
            "{} has no branches in order: its crash never came again, and the tracer {} "
            "only counts.\n`replay` without --format shows what is known, and `cov --trace` its "
            "edges.",
            shown(source), printable(record.tracer));
    }
    if (!record.other_ending.empty()) {
        warn(fmt::format("the traced run of {} {}, unlike the untouched program", shown(source),
                         record.other_ending));
    }
}

}  // namespace

int replay_verb(const Arguments& arguments) {
    OptionParser parser("replay", "Shows how a run ended, and how it got there.",
                        "branchfuzz replay -i crash -- readelf -a @@");
    ReplayArguments given{.command = arguments.command};
    add_options(parser, given);
    if (!parser.parse(arguments.options)) return kExitDone;
    const Format& format = check_arguments(given);
    const std::optional<RecordingSpec> recording = given.recording.resolve(
        !given.input.empty() || !given.command.empty(), given.target.modules(), "");
    if (!recording && given.input.empty())
        throw Error("replay needs -i INPUT or --trace FILE.\nSee `branchfuzz replay --help`.");

    CrashRecord record;
    Sources sources(given);
    Replay replay{record, sources.guide()};
    if (!given.last.empty()) replay.last = parse_number("--last", given.last, 1, UINT64_MAX);
    if (!given.thread.empty())
        replay.thread = parse_number("--thread", given.thread, 0, UINT32_MAX);
    if (!given.base.empty()) replay.base = parse_base(given.base);
    const InputFile file =
        recording ? InputFile{recording->trace} : find_one_crash(given.input, "replay");
    check_output_is_no_input(given.output, file.path);
    check_output_is_no_input(given.output, given.against);
    Output out(given.output);

    record = recording ? sources.read(*recording) : sources.open(file);
    check_thread(replay);
    const bool is_summary = given.format == "text" || given.format == "record";
    if (!is_summary || !given.against.empty()) need_trace(record, file.path);
    if (given.format != "text" && !record.crashed() && !recording)
        note(fmt::format("{}: {}", record.verdict.title, record.verdict.detail));
    try {
        if (!given.against.empty()) {
            const CrashRecord good = sources.open(find_one_crash(given.against, "--against"));
            need_trace(good, given.against);
            if (good.crashed())
                warn(fmt::format("on {}, the program {} too", shown(given.against),
                                 describe(good.outcome)));
            write_comparison(replay, good, out);
        } else if (format.write != nullptr) {
            format.write(replay, out);
        } else {
            make_portable(sources.guide(), record);
            write_crash_record(record, sources.guide().modules(),
                               [&](ByteView bytes) { out.write(as_text(bytes)); });
        }
        out.flush();
    } catch (const OutputClosed&) {
        return record.crashed() ? kExitFoundCrash : kExitDone;
    }
    return record.crashed() ? kExitFoundCrash : kExitDone;
}

}  // namespace branchfuzz
