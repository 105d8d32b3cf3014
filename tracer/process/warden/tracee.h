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

private:
    pid_t tid_;
};

abi::Registers general_registers(const user_regs_struct& registers);

/// The PTRACE_EVENT of a wait status, or 0.
constexpr int event_of(int status) {
    return status >> 16;
}

}  // namespace branchfuzz::warden
