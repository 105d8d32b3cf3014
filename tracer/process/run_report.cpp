#include "tracer/process/run_report.h"

#include <sys/wait.h>

#include <bit>

namespace branchfuzz {
namespace {

Crash crash_of(const abi::CrashReport& report) {
    static_assert(abi::kPanicSignal == kPanicSignal);
    return {.signal = report.signal,
            .is_fault = report.code > 0,
            .fault_address = RuntimeAddress{report.fault_address},
            .pc = RuntimeAddress{report.pc},
            .registers = report.registers,
            .location = {},
            .stack_overflow = report.stack_overflow,
            .wild_pc = report.wild_pc,
            .signature = report.signature,
            .code = report.code,
            .instruction = std::bit_cast<decltype(Crash::instruction)>(report.instruction)};
}

/// Null if there is none, or if the run has crashed or hung for what may be another cause.
const abi::MemoryErrorReport* memory_error_of(const abi::Control& control) {
    const abi::RunReport& run = control.run;
    if (run.memory_error_rank == 0 && control.start_up_error_rank == 0) return nullptr;
    const abi::MemoryErrorReport& found =
        run.memory_error_rank != 0 ? control.memory_error : control.start_up_error;
    const bool may_be_cause =
        found.error.is_grave() || found.error.kind == abi::MemoryError::Kind::uninitialised_address;
    const bool has_failed = run.crashed || run.timed_out;
    const bool is_fatal = run.crashed && run.crash.pc == found.crash.pc;
    const bool is_by_input = run.memory_error_rank > abi::kRankBeforeInput;
    return !has_failed || is_fatal || (is_by_input && may_be_cause) ? &found : nullptr;
}

}  // namespace

Outcome read_outcome(const abi::Control& control) {
    const abi::RunReport& report = control.run;
    const int status = report.wait_status;
    Outcome outcome;
    outcome.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    outcome.input_touched = report.input_touched;
    outcome.has_threads = report.has_threads;
    outcome.duration = Duration(report.duration);
    outcome.skipped = Duration(report.skipped);
    if (report.crashed) {
        outcome.kind = Outcome::Kind::crashed;
        outcome.crash = crash_of(report.crash);
    } else if (report.timed_out) {
        outcome.kind = Outcome::Kind::timed_out;
    } else if (WIFSIGNALED(status) && abi::is_crash_signal(WTERMSIG(status))) {
        outcome.kind = Outcome::Kind::crashed;
        outcome.crash.signal = WTERMSIG(status);
        outcome.trace_whole = false;
    }
    if (const abi::MemoryErrorReport* const found = memory_error_of(control)) {
        const bool is_survived = outcome.kind == Outcome::Kind::exited;
        const std::uint64_t later = outcome.crash.signature;
        outcome.kind = Outcome::Kind::crashed;
        outcome.crash = crash_of(found->crash);
        outcome.crash.signature += later;
        outcome.crash.memory = {found->error, std::string(found->callee.view()), is_survived};
    }
    return outcome;
}

const abi::CrashReport& crash_report_of(const abi::Control& control) {
    const abi::MemoryErrorReport* const found = memory_error_of(control);
    return found != nullptr ? found->crash : control.run.crash;
}

}  // namespace branchfuzz
