#include "tracer/runtime/kernel/process/proc_texts.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

using serve::take_field;

class TextWriter {
public:
    explicit TextWriter(int fd) : fd_(fd) {}
    TextWriter(const TextWriter&) = delete;
    TextWriter& operator=(const TextWriter&) = delete;
    ~TextWriter() { flush(); }

    TextWriter& operator<<(std::string_view text) {
        if (buffer_.view().size() + text.size() >= kCapacity) flush();
        buffer_.append(text);
        return *this;
    }
    TextWriter& operator<<(std::uint64_t number) { return *this << serve::Digits(number).view(); }
    /// With at least `width` digits.
    TextWriter& hex(std::uint64_t number, std::size_t width) {
        const serve::Digits digits(number, 16);
        for (std::size_t size = digits.view().size(); size < width; ++size) *this << "0";
        return *this << digits.view();
    }

private:
    static constexpr std::size_t kCapacity = 16384;

    void flush() {
        sys(SYS_write, fd_, buffer_.c_str(), buffer_.view().size());
        buffer_.assign({});
    }

    int fd_;
    abi::Text<kCapacity> buffer_;
};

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
void write_stat(const Subject& subject, std::string_view line, TextWriter& out) {
    constexpr std::int64_t kTick = 10 * abi::kMillisecond;
    Kernel& kernel = subject.kernel;
    out << subject.id << " (" << subject.thread.name.data() << ")";
    line.remove_prefix(std::min(line.rfind(") ") + 2, line.size()));
    for (int number = 3; !line.empty(); ++number) {
        const std::string_view field = take_field(line, ' ');
        out << " ";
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
        case ProcFile::statm: {
            std::string_view line = lines.next().value_or("");
            out << without_runtime(kernel, take_field(line, ' '), abi::kPageSize) << " " << line
                << "\n";
            break;
        }
        default: out << subject.thread.name.data() << "\n"; break;
    }
}

}  // namespace branchfuzz::runtime
