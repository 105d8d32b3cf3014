#include "tracer/model/outcome.h"

#include <fmt/core.h>

#include <cstring>

namespace branchfuzz {

const LoadedFile* Crash::file_at_pc() const {
    for (const LoadedFile& file : files) {
        if (!wild_pc && pc >= file.base && pc < file.end) return &file;
    }
    return nullptr;
}

std::string signal_name(int signal) {
    if (signal == kMemoryErrorSignal) return "memory error";
    if (!is_real_signal(signal)) return signal == kPanicSignal ? "panic" : "exit";
    const char* name = sigabbrev_np(signal);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string signal_text(const Crash& crash) {
    constexpr std::array<std::pair<std::uint32_t, const char*>, 10> kExceptions{
        {{0x8000'0003, "breakpoint"},
         {0xc000'0005, "access violation"},
         {0xc000'001d, "illegal instruction"},
         {0xc000'0094, "division by zero"},
         {0xc000'0095, "integer overflow"},
         {0xc000'0096, "privileged instruction"},
         {0xc000'00fd, "stack overflow"},
         {0xc000'0374, "heap corruption"},
         {0xc000'0409, "fast fail"},
         {0xe06d'7363, "C++ exception"}}};
    constexpr std::uint32_t kCallOfAbort = 0x4000'0015;
    if (crash.exception == 0 || crash.exception == kCallOfAbort) return signal_name(crash.signal);
    const char* name = "exception";
    for (const auto& [code, known] : kExceptions) {
        if (code == crash.exception) name = known;
    }
    return fmt::format("{} ({}, {:#010x})", signal_name(crash.signal), name, crash.exception);
}

std::string describe(const Outcome& outcome) {
    switch (outcome.kind) {
        case Outcome::Kind::exited: return fmt::format("exited with status {}", outcome.status);
        case Outcome::Kind::timed_out: return "timed out";
        case Outcome::Kind::crashed:
            if (outcome.crash.signal == kPanicSignal) return "panicked";
            if (outcome.is_memory_error()) return "made a memory error";
            if (outcome.crash.signal == kExitSignal)
                return fmt::format("exited with the crash status {}", outcome.status);
            return fmt::format("crashed with {}{}", signal_name(outcome.crash.signal),
                               outcome.crash.stack_overflow ? " (stack overflow)" : "");
        case Outcome::Kind::killed_server: return "killed the fork server";
        case Outcome::Kind::refused: break;
    }
    return "could not be traced: " + outcome.refusal;
}

}  // namespace branchfuzz
