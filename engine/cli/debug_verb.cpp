#include "engine/cli/outputs.h"
#include "engine/cli/replay_sources.h"
#include "engine/cli/verbs.h"
#include "engine/debug/gdb_server.h"
#include "engine/debug/local_gdb.h"
#include "engine/replay/labels.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"

namespace branchfuzz {

int debug_verb(const Arguments& arguments) {
    OptionParser parser(
        "debug", "Starts gdb on a run, stopped at its finding. It can go forwards and backwards.",
        "branchfuzz debug -i crash -- readelf -a @@");
    std::string input;
    bool serves = false;
    ScheduleOption schedule;
    TargetOptions target_options;
    parser.add_value("-i,--input", "INPUT", input, "An input, or a crash record for its input");
    parser.add_flag("--serve", serves,
                    "Start no gdb, but speak its protocol on the standard streams");
    schedule.add_to(parser);
    target_options.add_to(parser);
    if (!parser.parse(arguments.options)) return kExitDone;
    if (input.empty()) throw Error("debug needs -i INPUT.\nSee `branchfuzz debug --help`.");

    std::optional<GdbLink> link;
    if (serves) link.emplace(STDIN_FILENO, STDOUT_FILENO);
    std::jthread patience = link ? link->keep_waiting() : std::jthread();
    const fs::path gdb = serves ? "" : find_gdb();
    InputFile file = find_one_crash(input, "debug");
    Target target = target_options.resolve(arguments.command, {file.path, Recall::For::any});
    OutputCheck check;
    check.add_target(target);
    check.keep({&file, 1});
    prepare_to_run(target, {&file, 1});
    open_streams(target);
    ReplaySources sources(target, false, schedule);
    const CrashRecord record = sources.run(file).record;
    const std::unique_ptr<History> history = sources.history_of(record);
    // The first way there makes the checkpoints, and may take longer than gdb waits unasked.
    history->go_to(history->end());
    patience = {};
    note(verdict_line(sources.guide(), record));
    const auto serve = [&](GdbLink& each) { serve_gdb(each, *history, sources.guide().modules()); };
    link ? serve(*link) : run_gdb(gdb, serve);
    return kExitDone;
}

}  // namespace branchfuzz
