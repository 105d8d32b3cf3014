#include "tracer/runtime/kernel/process/machine_texts.h"

#include <charconv>

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

using serve::take_field;

void write_meminfo(serve::LineReader& lines, TextWriter& out) {
    std::uint64_t total = 0;
    while (auto line = lines.next()) {
        const std::string_view key = take_field(*line, ':');
        std::uint64_t size = 0;
        std::from_chars(line->begin() + std::min(line->find_first_not_of(' '), line->size()),
                        line->end(), size);
        if (key.ends_with("Total")) {
            total = size;
        } else if (key.ends_with("MemFree") || key.ends_with("MemUsed") || key == "MemAvailable" ||
                   key == "SwapFree") {
            size = key == "SwapFree" ? total : total / 2;
        } else if (key != "Hugepagesize" && key != "CommitLimit") {
            size = 0;
        }
        out << key << ": " << size << (line->ends_with("kB") ? " kB\n" : "\n");
    }
}

void write_processor_times(const Clock& clock, serve::LineReader& lines, TextWriter& out) {
    constexpr std::int64_t kTicksPerSecond = 100;
    const std::int64_t uptime = clock.time_on(CLOCK_BOOTTIME);
    while (auto line = lines.next()) {
        const std::string_view key = take_field(*line, ' ');
        if (key.starts_with("cpu")) {
            out << key << (key == "cpu" ? " " : "") << " 0 0 0 "
                << uptime / (abi::kSecond / kTicksPerSecond) << " 0 0 0 0 0 0\n";
        } else {
            out << key << " "
                << (key == "btime" ? (clock.time_on(CLOCK_REALTIME) - uptime) / abi::kSecond : 1)
                << "\n";
        }
    }
}

}  // namespace

void write_machine_text(Kernel& kernel, ProcFile file, serve::LineReader& lines, TextWriter& out) {
    const std::uint64_t seconds = kernel.clock().time_on(CLOCK_BOOTTIME) / abi::kSecond;
    switch (file) {
        case ProcFile::meminfo:
        case ProcFile::node_meminfo: write_meminfo(lines, out); break;
        case ProcFile::processor_times: write_processor_times(kernel.clock(), lines, out); break;
        case ProcFile::loadavg: out << "0.00 0.00 0.00 1/1 " << kernel.facts().id << "\n"; break;
        case ProcFile::uptime: out << seconds << ".00 " << seconds << ".00\n"; break;
        default:
            // The speed is that of the guest's time-stamp counter.
            while (const auto line = lines.next())
                out << (line->starts_with("cpu MHz") ? "cpu MHz\t\t: 3000.000" : *line) << "\n";
    }
}

}  // namespace branchfuzz::runtime
