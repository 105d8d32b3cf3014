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
    const char* name = sigabbrev_np(signal);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::string describe(const Outcome& outcome) {
    switch (outcome.kind) {
        case Outcome::Kind::exited: return fmt::format("exited with status {}", outcome.status);
        case Outcome::Kind::timed_out: return "timed out";
        case Outcome::Kind::crashed:
            return fmt::format("crashed with {}{}", signal_name(outcome.crash.signal),
                               outcome.crash.stack_overflow ? " (stack overflow)" : "");
        case Outcome::Kind::killed_server: return "killed the fork server";
        case Outcome::Kind::refused: break;
    }
    return "could not be traced: " + outcome.refusal;
}

}  // namespace branchfuzz
