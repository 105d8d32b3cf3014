#pragma once

#include <sys/user.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <span>

#include "tracer/base/bytes.h"
#include "tracer/base/descriptor.h"
#include "tracer/model/location.h"

namespace branchfuzz::testing {

/// A thread under ptrace, which is taken from one branch to the next.
///
/// A single step costs tens of microseconds in a virtual machine. So where its code is a file's,
/// the thread runs to a breakpoint on the next branch, and a direct branch or a return is done for
/// it.
class SteppedTask {
public:
    struct Taken {
        BranchKind kind;
        std::uint64_t from;
        std::uint64_t to;
        unsigned length;
    };

    explicit SteppedTask(pid_t tid) : tid_(tid) { open_memory(); }

    /// Again after an execve.
    void open_memory();
    /// After each stop.
    void read_registers();
    user_regs_struct registers{};

    [[nodiscard]] std::uint64_t word_at(std::uint64_t address) const;
    void write_code(std::uint64_t address, std::span<const std::uint8_t> code) const;
    /// With `registers` as they are.
    void resume(int signal = 0) const;

    /// Does the branch at the pc for it, if that is a simple one.
    std::optional<Taken> take_simple_branch();
    /// If it is at the start of a loop that only counts a register down, does all rounds but the
    /// last. Returns the loop's branch, and how often that was taken.
    std::pair<Taken, std::uint64_t> count_down();
    /// Lets it run to the next branch at most, or for one instruction.
    void start_moving(bool may_plant);
    /// Lets it run until it comes to one of these stretches of code, given by start and end.
    void start_running_to(std::span<const std::pair<std::uint64_t, std::uint64_t>> code);
    struct Move {
        /// If not, it has stopped for a signal of its own.
        bool is_done;
        std::optional<Taken> branch;
    };
    Move end_move(const siginfo_t& stop);

private:
    struct Instruction {
        unsigned length = 0;
        /// `taken` stands for any conditional branch.
        std::optional<BranchKind> kind;
        /// It enters the kernel.
        bool traps = false;
        std::uint64_t target = 0;
        /// That of a plain conditional jump.
        std::optional<unsigned> condition;
    };

    static Instruction decode(std::span<const std::uint8_t> code, std::uint64_t address);
    std::span<const std::uint8_t> read_code();
    void plant(std::uint64_t start, std::size_t size);

    pid_t tid_;
    Descriptor memory_;
    std::array<std::uint8_t, 256> code_{};
    /// The code that is under breakpoints, by its address.
    std::map<std::uint64_t, Bytes> planted_;
    /// The instruction that the last move has started with.
    std::uint64_t stepped_at_ = 0;
    Instruction stepped_;
};

}  // namespace branchfuzz::testing
