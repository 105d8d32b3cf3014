#include "tracer/runtime/kernel/process/proc_texts.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/machine_texts.h"
#include "tracer/runtime/kernel/process/mount_texts.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

using serve::take_field;

/// Where runs repeat, this stands for the figures of memory in use, which Linux's own doings
/// change.
constexpr std::uint64_t kResidentSize = 16 << 20;
constexpr std::int64_t kTick = 10 * abi::kMillisecond;

/// What a file is about.
struct Subject {
    Kernel& kernel;
    const Thread& thread;
    pid_t id;
    std::int64_t cpu_time;
};

/// A size in `text`, in `unit`s, less the runtime's part of it.
std::uint64_t without_runtime(Kernel& kernel, std::string_view text, std::uint64_t unit) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    std::uint64_t size = 0;
    std::from_chars(text.begin(), text.end(), size);
    return size - std::min(size, kernel.space().own_size() / unit);
}

void write_maps(Kernel& kernel, serve::LineReader& lines, TextWriter& out) {
    const Range heap = kernel.space().layout().heap;
    bool is_shown = false;
    while (const auto line = lines.next()) {
        const std::optional<serve::Mapping> mapping = serve::parse_mapping(*line);
        // smaps has lines of figures after each mapping.
        if (!mapping && is_shown) out << *line << "\n";
        if (!mapping) continue;
        is_shown = false;
        kernel.space().own_memory().for_each_gap({mapping->start, mapping->end}, [&](Range part) {
            constexpr std::size_t kDigits = 8;
            out.hex(part.start, kDigits) << "-";
            out.hex(part.end, kDigits) << line->substr(line->find(' '));
            const bool is_heap = mapping->path.empty() && part.overlaps(heap);
            out << (is_heap ? "                         [heap]\n" : "\n");
            is_shown = true;
        });
    }
}

std::uint64_t signals_with(Kernel& kernel, bool (*has)(Address handler)) {
    std::uint64_t set = 0;
    for (int signal = 1; signal <= kLastSignal; ++signal)
        set |= has(kernel.signals().action(signal).handler) ? signal_bit(signal) : 0;
    return set;
}

std::optional<std::uint64_t> status_number(const Subject& subject, std::string_view key) {
    Kernel& kernel = subject.kernel;
    if (key == "Tgid" || key == "NStgid") return kernel.facts().id;
    if (key == "Pid" || key == "NSpid") return subject.id;
    if (key == "PPid" && kernel.facts().parent != 0) return kernel.facts().parent;
    if (key == "Threads") return kernel.scheduler().threads().size();
    if (key == "Seccomp") return SeccompFilters::mode_of(subject.thread);
    if (key == "Cpus_allowed") return 1;
    if (key == "Cpus_allowed_list") return 0;
    return std::nullopt;
}

/// In place of a line's value that would differ from run to run.
std::optional<std::string_view> steady_status(std::string_view key) {
    static_assert(kResidentSize == 16384 << 10);
    const auto is_one_of = [&](std::initializer_list<std::string_view> keys) {
        return std::ranges::count(keys, key) != 0;
    };
    if (is_one_of({"VmHWM", "VmRSS", "RssAnon", "VmData"})) return "   16384 kB";
    if (is_one_of({"RssFile", "RssShmem", "VmPTE", "VmSwap", "VmLib"})) return "       0 kB";
    if (key == "VmStk") return "     132 kB";
    if (key == "FDSize") return "1024";
    if (key == "SigQ") return "0/4096";
    if (key.ends_with("ctxt_switches")) return "0";
    return std::nullopt;
}

std::optional<std::uint64_t> status_signals(const Subject& subject, std::string_view key) {
    Kernel& kernel = subject.kernel;
    if (key == "SigPnd") return kernel.signals().pending_for(subject.thread.tid);
    if (key == "ShdPnd") return kernel.signals().pending_for(0);
    if (key == "SigBlk") return subject.thread.signals.blocked;
    if (key == "SigIgn")
        return signals_with(kernel, [](Address handler) { return handler == kIgnoreAction; });
    if (key == "SigCgt")
        return signals_with(kernel, [](Address handler) { return handler > kIgnoreAction; });
    return std::nullopt;
}

void write_status(const Subject& subject, serve::LineReader& lines, TextWriter& out) {
    while (auto line = lines.next()) {
        const std::string_view key = take_field(*line, ':');
        out << key << ":";
        if (key == "Name") {
            out << "\t" << subject.thread.name.data();
        } else if (key == "State" && subject.thread.wait.is_blocked) {
            out << "\tS (sleeping)";
        } else if (key == "VmPeak" || key == "VmSize") {
            out << "\t" << without_runtime(subject.kernel, *line, 1024) << " kB";
        } else if (const auto steady = steady_status(key);
                   steady && subject.kernel.is_repeatable()) {
            out << "\t" << *steady;
        } else if (const auto number = status_number(subject, key)) {
            out << "\t" << *number;
        } else if (const auto set = status_signals(subject, key)) {
            (out << "\t").hex(*set, 2 * sizeof *set);
        } else {
            out << *line;
        }
        out << "\n";
    }
}

/// The fields are numbered as in proc(5).
std::optional<std::uint64_t> steady_field(int number) {
    constexpr int kStartTime = 22;
    constexpr int kResidentPages = 24;
    constexpr int kDiskDelay = 42;
    if (number == kStartTime) return Clock::kStartUptime / kTick;
    if (number == kResidentPages) return kResidentSize / abi::kPageSize;
    // Page faults, and the time of children.
    const bool is_count =
        (number >= 10 && number <= 13) || number == 16 || number == 17 || number == kDiskDelay;
    return is_count ? std::optional(0) : std::nullopt;
}

void write_statm(Kernel& kernel, std::string_view line, TextWriter& out) {
    constexpr std::uint64_t kPages = kResidentSize / abi::kPageSize;
    out << without_runtime(kernel, take_field(line, ' '), abi::kPageSize) << " ";
    kernel.is_repeatable() ? out << kPages << " 0 1 0 " << kPages << " 0\n" : out << line << "\n";
}

void write_stat(const Subject& subject, std::string_view line, TextWriter& out) {
    Kernel& kernel = subject.kernel;
    out << subject.id << " (" << subject.thread.name.data() << ")";
    line.remove_prefix(std::min(line.rfind(") ") + 2, line.size()));
    for (int number = 3; !line.empty(); ++number) {
        const std::string_view field = take_field(line, ' ');
        out << " ";
        if (const auto steady = steady_field(number); steady && kernel.is_repeatable()) {
            out << *steady;
            continue;
        }
        switch (number) {
            case 3: out << (subject.thread.wait.is_blocked ? "S" : "R"); break;
            case 4: kernel.facts().parent != 0 ? out << kernel.facts().parent : out << field; break;
            case 14: out << subject.cpu_time / kTick; break;
            case 15:
            case 39: out << "0"; break;
            case 20: out << kernel.scheduler().threads().size(); break;
            case 23: out << without_runtime(kernel, field, 1); break;
            default: out << field; break;
        }
    }
    out << "\n";
}

}  // namespace

void rewrite_proc_text(Kernel& kernel, ProcFile file, const Thread* thread, int from, int to) {
    const Subject subject = thread != nullptr
                                ? Subject{kernel, *thread, thread->tid, thread->cpu_time}
                                : Subject{kernel, *kernel.scheduler().threads().front(),
                                          kernel.facts().id, kernel.facts().cpu_time};
    serve::LineReader lines(from);
    TextWriter out(to);
    switch (file) {
        case ProcFile::maps:
        case ProcFile::smaps: write_maps(kernel, lines, out); break;
        case ProcFile::status: write_status(subject, lines, out); break;
        case ProcFile::stat: write_stat(subject, lines.next().value_or(""), out); break;
        case ProcFile::statm: write_statm(kernel, lines.next().value_or(""), out); break;
        case ProcFile::mounts:
        case ProcFile::mountinfo: write_mounts(kernel, file, lines, out); break;
        case ProcFile::comm: out << subject.thread.name.data() << "\n"; break;
        default: write_machine_text(kernel, file, lines, out); break;
    }
}

}  // namespace branchfuzz::runtime
