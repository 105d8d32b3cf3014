/// The shared memory between the engine and one target.
///
///   engine ── warden ── server ── run ── the run's descendants
///
/// The engine fills in `settings` and `launch`, and spawns the warden, which builds the containment
/// and starts a server. The server is the translator's fork server, the native supervisor, or a
/// loop that executes the translator anew for each run. All three speak this protocol:
///
/// 1. The server sets `phase` to `ready`.
/// 2. The engine writes a batch of inputs, and rings `requested`.
/// 3. The server runs them in order, and fills in `run` for each. It may stop after any of them,
///    and does after one that has not simply exited. Each run before the last goes into `earlier`.
/// 4. The server copies `requested` to `completed`. Back to 2.
///
/// Whoever changes something that the engine waits for rings `doorbell`. When the server ends, the
/// warden kills what is left and sets `phase` to `ended`. Anyone who meets what it cannot support
/// says why in `refusal`.
///
/// The channel is a System V segment, since the target must not find a descriptor of ours, and a
/// program that it executes must be able to attach again. The target can write to all of it, so the
/// engine checks every index that it reads.
#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "tracer/abi/compare_log.h"
#include "tracer/abi/conversation.h"
#include "tracer/abi/door.h"
#include "tracer/abi/edge_slots.h"
#include "tracer/abi/function.h"
#include "tracer/abi/history.h"
#include "tracer/abi/marks.h"
#include "tracer/abi/memory_error.h"
#include "tracer/abi/modules.h"
#include "tracer/abi/path_log.h"
#include "tracer/abi/survey.h"
#include "tracer/abi/syscall.h"
#include "tracer/abi/text.h"
#include "tracer/abi/trace_ring.h"

namespace branchfuzz::abi {

enum class Execution : std::uint8_t {
    native,    ///< The untouched program, under ptrace.
    counters,  ///< Translated, counting edges.
    packets,   ///< Translated, writing PT packets.
    history,   ///< Translated, keeping a journal (history.h).
    direct,    ///< The untouched code on the processor, with the runtime's kernel (door.h).
    helper,    ///< A program of ours that loads the user's code. It is contained, and is no server.
};

/// How a forked process makes more than one run.
enum class Reuse : std::uint8_t {
    none,
    snapshot,    ///< It is put back as it was. Only the runtime can do that.
    persistent,  ///< A harness is called again.
};

/// How the translator runs a program's threads.
enum class Threading : std::uint8_t {
    turns,  ///< One at a time, in an order that a schedule decides. A snapshot can hold them.
    real,   ///< As threads of Linux.
};

/// Seeds the order in which a run's threads take turns, from its first use of the input.
using Schedule = std::uint32_t;
/// Round robin, with long turns.
constexpr Schedule kUsualSchedule = 0;

/// The input's access and modification time, fixed so that runs repeat. A read moves the access
/// time even under relatime, since it is not later than the modification time.
constexpr std::int64_t kInputDate = 1'700'000'000;

/// What servers and runs need to know.
struct Settings {
    [[nodiscard]] bool has_marks() const {
        return function.is_on || finds_functions || checks != Checks::none;
    }

    Execution execution;
    bool fork_server;
    Reuse reuse;
    /// The program is branchfuzz-harness (harness.h).
    bool harness;
    /// Unless it is none, the input is messages for this socket (messages.h).
    Endpoint endpoint;
    /// The counters are those of compares, and not of edges (compare_log.h).
    bool log_compares;
    bool repeatable;
    /// A second snapshot may be taken, after a prefix of the messages.
    bool may_nest;
    bool input_on_stdin;
    Threading threading;
    /// The translator fills in `Channel::survey`, which slows runs.
    bool surveys;
    /// The guest kernel fills in `Channel::paths`.
    bool logs_paths;
    /// Counters also count an edge from nowhere for each arrival in covered code.
    bool count_arrivals;
    /// The translator fills in `Channel::sightings`.
    bool finds_functions;
    Checks checks;
    /// Unless 0, the number of the heap block whose allocation and release the trace is to show.
    std::uint32_t watched_block;
    /// Where repeatable clocks start, in Unix seconds.
    std::int64_t start_date;
    /// When the engine started, in nanoseconds of CLOCK_REALTIME_COARSE, which dates files.
    std::int64_t launch_time;
    /// The exit statuses that are findings.
    std::array<bool, 256> is_crash_status;
    /// In bytes of address space; 0 is no limit.
    std::uint64_t memory_limit;
    Path scratch_folder;
    Path home_folder;
    Path input_path;
    Path runtime_path;
    /// Pairs of a name and a target: symbolic links that the scratch folder always holds.
    TextList<65536> scratch_links;
    ModulePatterns module_patterns;
    /// The real paths of the programs that only lead to the one that takes the input. Nothing is
    /// covered in their processes, and no snapshot is taken there.
    TextList<16384> launchers;
    /// Unless empty, the real path of the program that takes the input in a child of the launchers,
    /// and how often they execute it before that. The snapshot is taken in that child.
    Path followed_program;
    std::uint32_t followed_after;
    FunctionSettings function;
};

/// These stand for the scratch and home folders in the strings of a Launch. The warden chooses
/// them.
constexpr std::string_view kScratchMarker = "\x01scratch\x01";
constexpr std::string_view kHomeMarker = "\x01home\x01";

/// What only the warden needs to know.
struct Launch {
    bool sandbox;
    /// The command is a stranger's, so it is refused unless all of the containment is granted.
    bool must_contain;
    bool allow_network;
    /// Nothing that the target needs is in /dev/shm, so a private one may take its place.
    bool may_replace_shm;
    /// The engine traces the target with a perf event. The warden sets `phase` to `awaits_tracer`,
    /// and starts nothing until it can read a byte from the lifeline.
    bool hardware_traced;
    /// Where the target runs; negative for anywhere.
    std::int32_t core;
    Path program;
    Path working_folder;
    Path input_path;
    /// Unless empty, the file that is the target's standard input.
    Path stdin_path;
    TextList<65536> writable_paths;
    TextList<1U << 20> arguments;
    TextList<1U << 20> environment;
};

/// A pipe that the warden inherits. When the engine's end is closed, the warden ends the target.
constexpr int kLifelineFd = 3;
/// For Execution::helper: the descriptor that the warden passes on as the helper's number 3.
constexpr int kHelperFd = 4;

/// A server's sixth argument to a call that the warden's gatekeeper need not look at.
constexpr std::uint64_t kOwnCall = 0x6272'616e'6368'667a;
/// To remove this System V segment is to have the gatekeeper remove all of the target's IPC
/// objects.
constexpr int kAllIpcObjects = -2;

/// Which parts of the containment the kernel granted.
struct Containment {
    bool files;
    bool network;
    bool signals;
    /// The target is in a process namespace of its own.
    bool own_process_ids;
    bool own_network;
    /// /dev/pts is the target's own, and holds only the terminals that it makes.
    bool own_terminals;
    /// /tmp is the target's own, with what the real one holds mounted read-only in it.
    bool own_tmp;
    /// That file system, for a process outside it.
    std::uint64_t tmp_device;
    /// The input's path is outside the scratch folder, and a private file is mounted on it.
    bool input_is_mounted;
};

enum class Phase : std::uint32_t { starting, awaits_tracer, ready, ended };

/// Why the program cannot be forked where its runs were to start.
enum class ForkObstacle : std::uint32_t {
    none,
    threads,
    children,
    input_read,
    files,
    shared_memory,
    descriptors,
    /// Linux cannot hand the system calls of untouched code to the runtime.
    no_dispatch,
};

/// The general registers, in the order of their encoding: rax, rcx, rdx, rbx, rsp, ...
using Registers = std::array<std::uint64_t, 16>;
constexpr std::size_t kStackPointer = 4;

constexpr bool is_crash_signal(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/// In place of a signal: a Rust or Go program has said that it panics.
constexpr int kPanicSignal = 65;

/// Where an executable mapping of a module, covered or not, lies in a process.
struct LoadedCode {
    /// The address of the module's lowest page, and the offset at which the mapping ends.
    std::uint64_t base = 0;
    std::uint32_t end = 0;
    ModuleNumber module = 0;
};

struct CrashReport {
    std::int32_t signal = 0;
    std::int32_t code = 0;
    std::uint64_t fault_address = 0;
    std::uint64_t pc = 0;
    Registers registers{};
    Place place{};
    bool stack_overflow = false;
    /// The first covered addresses on the stack; in a stack overflow, only those that repeat.
    std::array<Place, 16> callers{};
    /// `pc` is not in executable memory.
    bool wild_pc = false;
    /// Equal for crashes at one instruction with the same covered return addresses on top of the
    /// stack.
    std::uint64_t signature = 0;
    /// The bytes at `pc`, as far as they are mapped.
    std::array<std::uint64_t, 2> instruction{};
    /// In order of address, up to the first with no module.
    std::array<LoadedCode, 128> loaded{};
};

/// A memory error does not end the program, so its report may be replaced by a more telling one.
struct MemoryErrorReport {
    CrashReport crash;
    MemoryError error;
    CalleeName callee;
};

/// The highest rank of an error that comes before the first use of the input.
constexpr std::uint8_t kRankBeforeInput = 2;

/// Cleared by the server before each run.
struct RunReport {
    std::int32_t wait_status;
    bool timed_out;
    std::atomic<bool> input_touched;
    /// The first process to crash claims `crash`, and sets `crashed` when it is written.
    std::atomic<bool> crash_claimed;
    std::atomic<bool> crashed;
    std::int64_t duration;
    /// Time spent translating or waiting for the engine, which does not count against the timeout.
    std::atomic<std::int64_t> excused;
    /// Time in which the server itself was not running, as in a suspended job.
    std::atomic<std::int64_t> paused;
    /// Time that the run's clocks have jumped over. It counts against the timeout.
    std::atomic<std::int64_t> skipped;
    /// Threads have taken turns, so another schedule may give another run.
    std::atomic<bool> has_threads;
    /// Unless 0, an exit with this status makes `Control::panic` the run's crash.
    std::atomic<std::int32_t> panic_status;
    /// It has needed a process that the snapshot left behind, and is to be made again.
    std::atomic<bool> is_void;
    /// The function of --function has been entered; and its run has come to its end, which is that
    /// of all processes.
    std::atomic<bool> has_entered_function;
    std::atomic<bool> has_ended_function;
    /// The instruction before which the run has been ended, at that function's return or --until.
    Place stop;
    /// Unless 0, `Control::memory_error` is this run's. Only one of higher rank replaces it.
    std::atomic<std::uint8_t> memory_error_rank;
    /// How many bad accesses it has made since its first use of the input.
    std::uint32_t bad_accesses;
    /// How many runs its process had made before, if that is persistent.
    std::uint32_t runs_before;
    CrashReport crash;
};

/// A run that exited, and whose counters the server has moved to `Channel::earlier_counts`.
struct EarlierRun {
    std::int32_t wait_status;
    bool input_touched;
    bool has_threads;
    std::int64_t duration;
    std::int64_t skipped;
    std::uint32_t first_count;
    std::uint32_t counts;
};

/// A hand-over costs two context switches, which is more than the engine's work on a run.
constexpr std::size_t kLargestBatch = 64;

/// How far the servers have got with a batch. A process that is reused serves too.
struct BatchCursor {
    /// The input that is run next. The rest is about the runs before it.
    std::uint32_t position;
    std::uint32_t counts_used;
    std::int64_t time_used;
};

/// What keeps runs from being restored from a snapshot.
struct SnapshotReport {
    std::uint64_t restored_runs;
    /// Those that had to end their process, and why the last one did, in the user's terms.
    std::uint64_t spoiled_runs;
    Text<128> cause;
    /// Where the snapshot is, in words that continue "the snapshot is".
    Text<512> place;
    /// It is in a process other than the first, whose exit status is thus not the runs'.
    bool is_in_child;
    /// A second snapshot is serving the runs, and keeps their time.
    std::atomic<bool> is_nested;
    /// Runs cannot share what some prefix has made, so no second snapshot is tried again.
    bool shuns_nesting;
    std::uint64_t nested_runs;
};

struct Control {
    Futex doorbell;
    Futex requested;
    std::atomic<std::uint32_t> completed;
    std::atomic<Phase> phase;
    /// Only `counters` can have more than one input in a batch.
    std::uint32_t batch_size;
    /// Where each input ends in `Channel::input`, and the next one starts.
    std::array<std::uint32_t, kLargestBatch> input_ends;
    std::array<Schedule, kLargestBatch> schedules;
    std::int64_t timeout;
    /// How long the program took to get to where its runs start, with skipped time and without
    /// translating. A run of the untouched program needs about so much more time.
    std::int64_t start_up_time;
    /// How the program ended, if it did so before the server was ready.
    std::int32_t server_status;
    ForkObstacle fork_obstacle;
    /// That of the scratch folder before the program was started.
    std::uint64_t first_fingerprint;
    Containment containment;
    std::atomic<bool> refused;
    /// The refusal holds in every mode, so no other is tried.
    std::atomic<bool> is_final;
    /// An address with the endpoint's port that the target has connected to in vain, and one that
    /// it could not bind since the machine lacks it.
    SocketName dialled;
    SocketName unbound;
    /// The refusal is of a check that has failed in branchfuzz itself. It says nothing of the
    /// target.
    std::atomic<bool> is_own_fault;
    /// The engine is to start the server again in the same mode: after this batch, whose runs are
    /// valid, or at once if the server has ended before it was ready.
    std::atomic<bool> wants_restart;
    /// The runtime's own note of where to take its snapshot. It alone outlasts a restart.
    std::uint32_t snapshot_before;
    /// Under hardware tracing: the kernel may give one thread's trace under another's name.
    bool threads_mixed;
    /// The highest number in `Channel::code_changes`.
    std::atomic<std::uint32_t> last_code_change;
    std::atomic<bool> has_ipc_objects;
    RunReport run;
    CrashReport panic;
    MemoryErrorReport memory_error;
    /// The same for the start-up. It is the error of each run that has none of higher rank.
    std::atomic<std::uint8_t> start_up_error_rank;
    MemoryErrorReport start_up_error;
    BatchCursor batch;
    /// When a reused process began its current run; 0 between runs. Whoever sets it back to 0, that
    /// process or the server, ends the run.
    std::atomic<std::int64_t> run_start;
    SnapshotReport snapshots;
    std::uint32_t earlier_size;
    std::array<EarlierRun, kLargestBatch> earlier;
};

struct Channel {
    /// The inputs follow the channel in the same segment.
    [[nodiscard]] std::uint8_t* input() { return reinterpret_cast<std::uint8_t*>(this + 1); }

    Control control;
    Text<8192> refusal;
    Settings settings;
    Launch launch;
    ModuleList modules;
    MarkList marks;
    Survey survey;
    Sightings sightings;
    /// That of the current run; and for the native supervisor, that of a traced run of its input.
    Conversation conversation;
    Conversation expected;
    /// State that the translator's processes share, and that only they understand.
    alignas(kPageSize) std::array<std::byte, 16U << 20> runtime_area;
    TraceRing trace;
    /// Those of the start-up, and then of the current run.
    std::array<CodeChange, 1U << 16> code_changes;
    std::array<std::uint32_t, 1U << 20> earlier_counts;
    EdgeSlots edges;
    CompareLog compares;
    HistoryLink history;
    /// Where the history ends. Its `loaded` are the modules that the process had last.
    CrashReport history_end;
    PathLog paths;
    /// The translations that programs leave for their next process. Few of its pages are touched.
    alignas(kPageSize) std::array<std::byte, 512U << 20> saved_code;
};

}  // namespace branchfuzz::abi
