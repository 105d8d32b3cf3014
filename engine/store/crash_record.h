/// All that is known of one run, in one file that another machine can read. docs/formats.md gives
/// the format and its limits.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/store/campaign_record.h"
#include "engine/store/stored_trace.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

constexpr std::uint32_t kRecordFormat = 5;
/// A record keeps code in pages of this size.
constexpr std::uint32_t kCodePageSize = 4096;

struct StackFrame {
    enum class Kind : std::uint8_t {
        call,
        /// A jump to the start of another function.
        tail_call,
        /// Code that is not covered has called `callee`. There is no site.
        entry,
        /// `callee` is the handler. There is no site.
        signal,
    };
    bool operator==(const StackFrame&) const = default;

    Kind kind = Kind::call;
    Location site;
    Location callee;
    int signal = 0;
};

/// Where the thread that crashed was when it did; without a crash, the last thread at the end.
struct Ending {
    bool operator==(const Ending&) const = default;

    std::uint32_t thread = 0;
    std::uint64_t position = 0;
    /// The innermost first. A very deep stack is kept without its middle, which is `omitted` frames
    /// after the first `omitted_after`.
    std::vector<StackFrame> stack;
    std::uint64_t omitted = 0;
    std::uint64_t omitted_after = 0;
    /// The outer calls were made before the trace began, or before a gap.
    bool partial = false;
};

/// What went wrong, in words.
struct Verdict {
    bool operator==(const Verdict&) const = default;

    /// Such as "null write".
    std::string title;
    /// Such as "a write of 4 bytes at 0x10", or empty.
    std::string detail;
    /// "read", "write" or "execute"; empty if no access to memory failed.
    std::string access;
    std::string instruction;
};

/// The untouched program crashed in `crashes` of `runs`.
struct Reproduction {
    bool operator==(const Reproduction&) const = default;

    std::uint64_t crashes = 0;
    std::uint64_t runs = 0;
};

struct PlaceName {
    bool operator==(const PlaceName&) const = default;

    /// Such as `parse+0x1c`. Any of these may be missing.
    std::string function;
    std::string file;
    std::uint32_t line = 0;
    /// The function that a call or jump there reaches through the import table, with no stub.
    std::string import;
    /// It is in none of the functions of its module's unwinding table.
    bool is_unlisted = false;
};

struct CrashRecord {
    [[nodiscard]] bool crashed() const { return outcome.kind == Outcome::Kind::crashed; }
    /// It has crashed or hung under a seeded schedule, and the untouched program has not.
    [[nodiscard]] bool needs_schedule() const { return schedule != kUsualSchedule && !native; }

    /// Which run the trace is of.
    enum class TraceOrigin : std::uint8_t { none, original, rerun, recording };

    TargetRecord target;
    Bytes input;
    /// That of the traced run. The untouched program has none.
    Schedule schedule = kUsualSchedule;
    Outcome outcome;
    /// Whether `outcome` is the untouched program's, and not a traced run's.
    bool native = false;
    Reproduction reproduced;
    /// For a memory error, which only the checker sees: how often that has, each time from a fresh
    /// start; and how the untouched program ended, in words that continue "the program".
    Reproduction checked;
    std::string native_ending;
    std::string standard_error;
    /// The identities of the crash's files, by path.
    std::map<std::string, std::string> identities;
    /// The crash's pc if it is in a file that is not covered, such as `libc.so.6+0x8aeec
    /// raise+0xc`.
    std::string library_place;
    Verdict verdict;
    /// Those of its crash group; for a hang, the start and the end of its loop.
    std::vector<Location> places;

    TraceOrigin origin = TraceOrigin::none;
    std::string tracer;
    /// How the traced run ended, if not as `outcome` did. It continues "the traced run ...".
    std::string other_ending;
    StoredTrace trace;
    Ending ending;
    /// The same for where a memory error's block was allocated and freed. Their stacks may be
    /// empty.
    Ending allocation;
    Ending release;
    /// The original run's counts, where its order was not to be had.
    std::map<Edge, std::uint32_t> edges;

    /// As they were known where it was written.
    std::map<Location, PlaceName> names;
    /// The starts of the pages of code that are to be written with it.
    std::set<Location> pages;
};

/// Whether the file starts as a record does, of whatever version.
bool is_crash_record(const fs::path& path);
bool starts_as_crash_record(ByteView bytes);

/// Gives `write` the file's bytes, a section at a time.
void write_crash_record(const CrashRecord& record, const ModuleSet& modules,
                        const std::function<void(ByteView)>& write);

/// Gives the module to use for one that a record holds, which has only the code that ran.
using ModuleFinder = Module (*)(Module recorded, const fs::path& symfs);

/// The module's own file, under `symfs` or at its path, if that is the same build. Otherwise the
/// recorded one, with a warning if the file has been rebuilt.
Module find_same_build(Module recorded, const fs::path& symfs);

/// The recorded module itself, for when no file is to be looked at.
Module as_recorded(Module recorded, const fs::path& symfs);

/// Reads all but the trace, which is read as it is played. Throws an Error that names `path` if
/// the record is cut short, damaged, or from a later version.
CrashRecord read_crash_record(Spool file, const fs::path& path, ModuleSet& modules,
                              ModuleFinder find = find_same_build, const fs::path& symfs = {});

}  // namespace branchfuzz
