#include "engine/crash/memory_verdict.h"

#include <fmt/format.h>

#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

using ErrorKind = MemoryError::Kind;

std::string block_text(const MemoryError& error) {
    return fmt::format("a {}block of {}", error.is_freed ? "freed " : "",
                       counted(error.block_size, "byte"));
}

std::string offset_text(const MemoryError& error) {
    if (error.block == 0) return fmt::format("{:#x}", error.address);
    return fmt::format("offset {} of {}",
                       static_cast<std::int64_t>(error.address - error.block_start),
                       block_text(error));
}

std::string detail_of(const MemoryError& error) {
    constexpr std::array kAllocators{"malloc", "new", "new[]"};
    constexpr std::array kReleasers{"free", "delete", "delete[]"};
    const std::string bytes =
        fmt::format("{} at {}", counted(error.size, "byte"), offset_text(error));
    switch (error.kind) {
        case ErrorKind::double_free:
            return "a second free of a block of " + counted(error.block_size, "byte");
        case ErrorKind::invalid_free:
            return fmt::format("a free of {}{}", offset_text(error),
                               error.block == 0 ? ", which is not in the heap" : "");
        case ErrorKind::mismatched_free:
            return fmt::format("{} of {} that came from {}",
                               kReleasers.at(static_cast<std::size_t>(error.freed_by) % 3),
                               block_text(error),
                               kAllocators.at(static_cast<std::size_t>(error.allocated_by) % 3));
        case ErrorKind::overlap: return fmt::format("a write of {} overlaps its source", bytes);
        case ErrorKind::negative_size:
            return fmt::format("a request for {} bytes", static_cast<std::int64_t>(error.size));
        case ErrorKind::uninitialised_branch: return "a branch depends on " + bytes;
        case ErrorKind::uninitialised_address: return "an address depends on " + bytes;
        case ErrorKind::uninitialised_output: return "a system call is given " + bytes;
        default: return fmt::format("a {} of {}", error.writes ? "write" : "read", bytes);
    }
}

}  // namespace

std::string title_of(const MemoryError& error) {
    switch (error.kind) {
        case ErrorKind::past_block: return "heap overflow";
        case ErrorKind::before_block: return "heap underflow";
        case ErrorKind::use_after_free: return "use after free";
        case ErrorKind::double_free: return "double free";
        case ErrorKind::invalid_free: return "invalid free";
        case ErrorKind::mismatched_free: return "mismatched free";
        case ErrorKind::overlap: return "overlapping copy";
        case ErrorKind::negative_size: return "negative size";
        default: return "uninitialised memory";
    }
}

Verdict judge_memory_error(const MemoryError& error) {
    Verdict verdict{title_of(error), detail_of(error)};
    if (!error.callee.empty() && error.callee != "free") verdict.detail += ", in " + error.callee;
    if (error.kind <= ErrorKind::use_after_free) verdict.access = error.writes ? "write" : "read";
    return verdict;
}

}  // namespace branchfuzz
