/// The views of one run. Each streams from the stored trace, so none holds it in memory.
#pragma once

#include <optional>

#include "engine/cause/cause.h"
#include "engine/replay/output.h"

namespace branchfuzz {

/// A record, and the part of it to show.
struct Replay {
    /// The position of the first branch to show.
    [[nodiscard]] std::uint64_t first() const;
    /// The first clock reading of the part to show that has nanoseconds; else the first with ticks.
    [[nodiscard]] Clock first_time() const;
    /// Tells `sink` the trace from `from` up to `end`, without the threads that are not shown.
    void play(TraceSink& sink, std::uint64_t from, std::uint64_t end = UINT64_MAX) const;

    const CrashRecord& record;
    CodeGuide& guide;
    /// Only so many branches, counted from the end.
    std::optional<std::uint64_t> last{};
    std::optional<std::uint32_t> thread{};
    /// The address of the program, in the views that have addresses.
    std::optional<std::uint64_t> base{};
    /// For the views that show it.
    CauseSearch cause{};
    /// The run once more, for the views that have registers. Null if there is only the record.
    History* history = nullptr;
};

/// Throws an Error that lists the threads, if the one to show is not among them.
void check_thread(const Replay& replay);

/// The verdict, the crash, its cause, the call stack and the last branches.
void write_text(const Replay& replay, Output& out);
void write_json(const Replay& replay, Output& out);
/// The same as one page that needs no other file, with a script that runs the input.
void write_html(const Replay& replay, Output& out);

/// `FROM TO KIND` for each branch, and a line that starts with `#` for each event.
void write_branches(const Replay& replay, Output& out);
void write_instructions(const Replay& replay, Output& out);
/// One thread, since the format has no others. Without a history it has only addresses.
void write_tenet(const Replay& replay, Output& out);

void write_calls(const Replay& replay, Output& out);
void write_perfetto(const Replay& replay, Output& out);

/// A perf.data with the trace as PT packets. It names the modules' files.
void write_perf(const Replay& replay, Output& out);

/// Where the run first parts from `good`, and the edges that only it takes.
void write_comparison(const Replay& replay, const CrashRecord& good, Output& out);

}  // namespace branchfuzz
