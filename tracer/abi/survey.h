/// What the translator tells about a target when `Settings::surveys` asks for it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/abi/text.h"

namespace branchfuzz::abi {

/// A program that the target has executed. Its forks count as part of it.
struct ExecutedProgram {
    static constexpr std::uint32_t kNoParent = ~std::uint32_t{0};

    /// The real path of the ELF file; for a script, that of its interpreter.
    Path path;
    /// The position of the program that executed it.
    std::uint32_t parent;
    /// It runs in the target's first process.
    bool is_first_process;
    /// It has read or mapped the input. To open the file, or to ask for its size, is not enough.
    std::atomic<bool> has_read_input;
    /// Its standard input or output was a pipe or a socket when it started.
    bool is_piped;
};

/// What one system call has cost, over all runs since the server was ready.
struct CallCost {
    Text<32> name;
    std::atomic<std::uint64_t> count;
    std::atomic<std::int64_t> nanoseconds;
};

struct Survey {
    /// In the order of execution, since the first process was last started. The count goes on when
    /// there is no more room. Up to a snapshot it is kept even without `Settings::surveys`: if it
    /// is over 1 there, the engine makes a survey to look for launchers.
    std::atomic<std::uint32_t> program_count;
    std::array<ExecutedProgram, 128> programs;

    /// The engine may name a program that exits at once, when it has been executed `after` times
    /// before. It counts as having read the input. That shows what a launcher does about a status.
    struct StandIn {
        Path program;
        std::uint32_t after;
        int status;
    } stand_in;

    /// By the call's number.
    std::array<CallCost, 512> calls;
    /// Over the same runs: the time spent in putting the process back, and the pages that it
    /// copied.
    std::int64_t restoring_time;
    std::uint64_t restored_pages;
};

}  // namespace branchfuzz::abi
