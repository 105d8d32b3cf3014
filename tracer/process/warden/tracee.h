#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tracer/abi/channel.h"

namespace branchfuzz::warden {

constexpr int kCallStop = SIGTRAP | 0x80;

/// A thread that is stopped under ptrace. If it has been killed meanwhile, calls do nothing and
/// give zeroes.
class Tracee {
public:
    explicit Tracee(pid_t tid) : tid_(tid) {}

    [[nodiscard]] pid_t tid() const { return tid_; }

    /// Follows its threads, children and exec, stops it before it exits, and ties it to this
    /// process.
    void follow_everything() const;
    void resume(int signal = 0) const;
    void step(int signal = 0) const;
    /// It stops with kCallStop on entering or leaving a system call.
    void resume_until_call(int signal) const;

    [[nodiscard]] user_regs_struct registers() const;
    void set_registers(const user_regs_struct& registers) const;
    /// Nothing in a group stop.
    [[nodiscard]] std::optional<siginfo_t> signal_details() const;
    [[nodiscard]] std::uint64_t blocked_signals() const;
    [[nodiscard]] std::uint64_t event_message() const;
    /// A signal set from /proc/TID/status, such as "SigCgt".
    [[nodiscard]] std::uint64_t signal_set(std::string_view name) const;
    [[nodiscard]] std::uint64_t auxiliary_value(std::uint64_t type) const;

    [[nodiscard]] std::uint64_t read_word(std::uint64_t address) const;
    void write_word(std::uint64_t address, std::uint64_t value) const;
    /// Returns the byte that was there.
    std::uint8_t exchange_byte(std::uint64_t address, std::uint8_t value) const;

    /// Where the vDSO has a SYSCALL instruction; 0 if it has none.
    [[nodiscard]] std::uint64_t find_syscall_instruction() const;

    /// The thread's registers, changed so that a step from that instruction makes a system call.
    static user_regs_struct set_to_call(user_regs_struct registers, std::uint64_t instruction,
                                        long number, const std::array<std::uint64_t, 6>& args);

private:
    pid_t tid_;
};

abi::Registers general_registers(const user_regs_struct& registers);

void set_general_registers(user_regs_struct& registers, const abi::Registers& values);

/// HLT faults before it runs, so in a hardware trace it is an interrupt like any other.
constexpr std::uint8_t kBreakpoint = 0xf4;

/// The PTRACE_EVENT of a wait status, or 0.
constexpr int event_of(int status) {
    return status >> 16;
}

}  // namespace branchfuzz::warden
