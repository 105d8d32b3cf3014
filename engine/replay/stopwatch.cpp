#include "engine/replay/stopwatch.h"

#include <fmt/format.h>

#include "engine/replay/labels.h"

namespace branchfuzz {
namespace {

/// Cut off and not rounded, as perf has it.
std::string ipc_text(std::uint64_t instructions, std::uint64_t cycles) {
    const std::uint64_t hundredths = instructions * 100 / cycles;
    return fmt::format("IPC {}.{:02}", hundredths / 100, hundredths % 100);
}

}  // namespace

std::string Stopwatch::read() {
    const Clock clock = clock_.value_or(Clock{});
    has_news_ = false;
    std::vector<std::string> parts;
    if (const std::string time = time_text(clock); !time.empty()) parts.push_back("time " + time);
    if (clock.cycles != 0) parts.push_back(fmt::format("cycle {}", clock.cycles));
    if (cycles_ && clock.cycles > *cycles_) {
        const std::uint64_t cycles = clock.cycles - *cycles_;
        parts.push_back(
            fmt::format("{} ({}/{})", ipc_text(instructions_, cycles), instructions_, cycles));
    }
    if (std::exchange(cycles_, clock.cycles) != clock.cycles) instructions_ = 0;
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string time_text(const Clock& clock) {
    constexpr std::uint64_t kSecond = 1'000'000'000;
    if (clock.nanoseconds != 0)
        return fmt::format("{}.{:09} s", clock.nanoseconds / kSecond, clock.nanoseconds % kSecond);
    return clock.ticks != 0 ? fmt::format("tsc {}", clock.ticks) : "";
}

std::string span_text(const Clock& start, const Clock& end, std::uint64_t instructions) {
    std::vector<std::string> parts;
    if (start.nanoseconds != 0 && end.nanoseconds >= start.nanoseconds) {
        const std::uint64_t time = end.nanoseconds - start.nanoseconds;
        parts.push_back(fmt::format("{}.{:03} us", with_commas(time / 1000), time % 1000));
    } else if (start.ticks != 0 && end.ticks >= start.ticks) {
        parts.push_back(count_of(end.ticks - start.ticks, "tsc tick", "tsc ticks"));
    }
    if (end.cycles > start.cycles) {
        parts.push_back(count_of(end.cycles - start.cycles, "cycle", "cycles"));
        parts.push_back(ipc_text(instructions, end.cycles - start.cycles));
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace branchfuzz
