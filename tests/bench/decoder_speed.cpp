#include <dlfcn.h>
#include <fmt/format.h>
#include <intel-pt.h>
#include <sys/wait.h>

#include <ctime>
#include <fstream>

#include "tests/bench/bench.h"
#include "tests/packets/outside_traces.h"
#include "tracer/base/error.h"
#include "tracer/decode/libipt_image.h"
#include "tracer/decode/parallel_counter.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/recording.h"

namespace branchfuzz::testing {
namespace {

using Stopwatch = std::chrono::steady_clock;
constexpr int kDecodingRounds = 7;

struct Subject {
    std::string name;
    const ModuleSet& modules;
    CodeLayout layout;
    Bytes trace;
    std::optional<CpuModel> cpu;
};

double seconds_for(const std::function<void()>& work) {
    const Stopwatch::time_point start = Stopwatch::now();
    work();
    return std::chrono::duration<double>(Stopwatch::now() - start).count();
}

double cpu_seconds_for(const std::function<void()>& work) {
    const std::clock_t start = std::clock();
    work();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// What `measure` returns in a new process, whose memory has yet to be faulted in.
double in_child(const std::function<double()>& measure) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw Error("cannot make a pipe: {}.", errno_text());
    const Descriptor from_child(ends[0]);
    Descriptor to_parent(ends[1]);
    double result = 0;
    const pid_t child = fork();
    if (child == 0) {
        result = measure();
        _exit(write(to_parent.get(), &result, sizeof result) == sizeof result ? 0 : 1);
    }
    to_parent = Descriptor();
    const bool has_result = read(from_child.get(), &result, sizeof result) == sizeof result;
    if (child > 0) waitpid(child, nullptr, 0);
    if (!has_result) throw Error("a measurement's process failed.");
    return result;
}

/// Megabytes a second, over at least 50 ms.
std::function<double()> rate_of(std::size_t size, std::function<void()> pass) {
    return [size, pass = std::move(pass)] {
        double seconds = 0;
        std::size_t passes = 0;
        for (; seconds < 0.05; ++passes) seconds += seconds_for(pass);
        return static_cast<double>(size * passes) / seconds / 1e6;
    };
}

/// libipt's block decoder at its fastest: it keeps its image and its cache of blocks, runs through
/// direct branches, and nothing is done with the blocks.
class Libipt {
public:
    explicit Libipt(const Subject& subject) : trace_(subject.trace), image_(subject.modules) {
        image_.set_layout(subject.layout);
    }

    void decode() {
        pt_config config{
            .size = sizeof config, .begin = trace_.data(), .end = trace_.data() + trace_.size()};
        config.errata.bdm70 = 1;
        pt_block_decoder* decoder = pt_blk_alloc_decoder(&config);
        pt_blk_set_image(decoder, image_.get());
        for (int status = 0; (status = pt_blk_sync_forward(decoder)) >= 0;) {
            while (status >= 0) {
                pt_event event{};
                pt_block block{};
                status = (status & pts_event_pending) != 0
                             ? pt_blk_event(decoder, &event, sizeof event)
                             : pt_blk_next(decoder, &block, sizeof block);
            }
        }
        pt_blk_free_decoder(decoder);
    }

private:
    Bytes trace_;
    LibiptImage image_;
};

/// nyx-fuzz/libxdc, from a library that the user has built.
class Libxdc {
public:
    Libxdc(const char* path, const HardwareTrace& real)
        : library_(dlopen(path, RTLD_LAZY)), real_(real), trace_(real.trace) {
        if (library_ == nullptr) throw Error("{}", dlerror());
        constexpr std::uint8_t kEndMark = 0x55;
        trace_.push_back(kEndMark);
        std::array<std::uint64_t, 8> filters{real.start, real.start + real.code.size()};
        decoder_ = call<void*>("libxdc_init", filters.data(), &page_at, this, bitmap_.data(),
                               bitmap_.size());
        decode_ = reinterpret_cast<decltype(decode_)>(dlsym(library_, "libxdc_decode"));
        reset_ = reinterpret_cast<decltype(reset_)>(dlsym(library_, "libxdc_bitmap_reset"));
    }
    Libxdc(const Libxdc&) = delete;
    Libxdc& operator=(const Libxdc&) = delete;
    ~Libxdc() { call<void>("libxdc_free", decoder_); }

    void decode() {
        reset_(decoder_);
        if (decode_(decoder_, trace_.data(), trace_.size() - 1) > 1) throw Error("libxdc failed.");
    }

private:
    template <typename Result, typename... Arguments>
    Result call(const char* name, Arguments... arguments) {
        return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library_, name))(arguments...);
    }

    static const void* page_at(Libxdc* self, std::uint64_t address, bool* found) {
        const std::uint64_t offset = abi::page_floor(address) - self->real_.start;
        *found = offset < self->real_.code.size();
        return *found ? &self->real_.code[offset] : nullptr;
    }

    void* library_;
    const HardwareTrace& real_;
    Bytes trace_;
    Bytes bitmap_ = Bytes(1 << 16);
    void* decoder_ = nullptr;
    int (*decode_)(void*, std::uint8_t*, std::size_t) = nullptr;
    void (*reset_)(void*) = nullptr;
};

/// One run's work: decoding, expanding into edge counts, and clearing those.
class Ours {
public:
    explicit Ours(const Subject& subject)
        : trace_(subject.trace), counter_(subject.modules, {subject.cpu}) {
        counter_.set_layout(subject.layout);
    }

    void decode() {
        counter_.clear_counts();
        counter_.feed(trace_);
        if (counter_.finish() != 0 || counter_.handed_over() != 0) throw Error("a trace has gaps.");
    }

private:
    ByteView trace_;
    PtCounter counter_;
};

/// Our time includes making the decoder, and the peer's does not.
template <typename Peer, typename... Arguments>
void compare_first_passes(const Subject& subject, const Arguments&... arguments) {
    const auto kilobytes = static_cast<double>(subject.trace.size()) / 1e3;
    const auto our_pass = [&] {
        std::optional<Ours> ours;
        return kilobytes / cpu_seconds_for([&] { ours.emplace(subject).decode(); });
    };
    const auto peer_pass = [&] {
        Peer peer(arguments...);
        return kilobytes / cpu_seconds_for([&] { peer.decode(); });
    };
    const int rounds = kilobytes < 100 ? 101 : 3;
    compare(
        "  first pass", "KB/s", rounds, [&] { return in_child(our_pass); },
        [&] { return in_child(peer_pass); });
}

template <typename Peer, typename... Arguments>
void compare_with(const char* peer_name, const Subject& subject, const Arguments&... arguments) {
    fmt::print("  {}, {} KB, against {}\n", subject.name, subject.trace.size() / 1000, peer_name);
    Ours ours(subject);
    Peer peer(arguments...);
    // Ours has its tables from the first pass after these bytes.
    for (std::size_t done = 0; done <= 2 * DecodeOptions{}.bytes_before_tables;
         done += subject.trace.size())
        ours.decode();
    peer.decode();
    // Only now, so that neither side waits for the dynamic linker.
    compare_first_passes<Peer>(subject, arguments...);
    compare("  warm", "MB/s", kDecodingRounds,
            rate_of(subject.trace.size(), [&] { ours.decode(); }),
            rate_of(subject.trace.size(), [&] { peer.decode(); }));
}

/// The bytes that `soft-pt` writes for one run, and where the covered code was.
Subject record(const std::string& name, const Words& command, const std::string& input,
               ModuleSet& modules) {
    Subject subject{name, modules};
    TargetProcess process(spec_for(command, Mode::exec), abi::Execution::packets,
                          {.largest_input = input.size()});
    abi::TraceRing& ring = process.channel().trace;
    ChannelModules known(process.channel().modules, modules);
    const auto drain = [&] {
        ring.writer_waits = false;
        for (; ring.aux_tail < ring.aux_head; ++ring.aux_tail)
            subject.trace.push_back(ring.aux[ring.aux_tail % ring.aux.size()]);
        for (; ring.sideband_tail < ring.sideband_head; ++ring.sideband_tail) {
            const abi::Sideband& note = ring.sideband[ring.sideband_tail % ring.sideband.size()];
            if (note.kind == abi::Sideband::Kind::code)
                subject.layout.add(RuntimeAddress{note.start}, note.end - note.start,
                                   known.locate(note.place));
        }
        abi::ring(ring.drained);
    };
    process.start(drain, [] {});
    drain();
    subject.trace.clear();
    const ByteView bytes = as_bytes(input);
    process.run({&bytes, 1}, std::chrono::seconds(60), drain);
    drain();
    return subject;
}

Subject long_trace_of_xmllint(ModuleSet& modules) {
    std::string text = "<all>";
    for (int i = 0; i < 20'000; ++i)
        text += fmt::format("<item id=\"{}\">{}<b/></item>\n", i, i * i);
    return record("xmllint", {"xmllint", "--format", "@@"}, text + "</all>", modules);
}

std::vector<Subject> long_traces(ModuleSet& modules) {
    const std::string sql =
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (VALUES(1) UNION ALL SELECT i + 1 FROM n WHERE i "
        "< 10000) SELECT i, hex(i * i) h FROM n; CREATE INDEX x ON t(h); SELECT count(*), max(h) "
        "FROM t GROUP BY i % 97;";
    return {
        record("readelf", {"readelf", "-a", "-w", "@@"}, read_text("/usr/bin/readelf"), modules),
        long_trace_of_xmllint(modules),
        record("sqlite3", {"sqlite3", "-safe", ":memory:"}, sql, modules)};
}

/// The subject's trace over and over, as a raw recording.
RecordingSpec write_recording(const Subject& subject, std::size_t size, const TempFolder& folder) {
    RecordingSpec spec{folder / std::to_string(size)};
    std::ofstream file(spec.trace);
    for (std::size_t written = 0; written < size; written += subject.trace.size())
        file << as_text(subject.trace);
    for (const CodeLayout::Range& range : subject.layout.ranges()) {
        spec.images.push_back({subject.modules.at(range.first.module).path,
                               RuntimeAddress{range.start - range.first.offset}});
    }
    return spec;
}

/// The whole command, against libipt's decoding alone of a trace that is already in memory.
void compare_whole_cov(const fs::path& source) {
    constexpr std::size_t kSize = 100'000'000;
    const HardwareTrace real(source);
    Subject subject{source.filename(), real.modules, real.layout};
    while (subject.trace.size() < kSize)
        subject.trace.insert(subject.trace.end(), real.trace.begin(), real.trace.end());
    const TempFolder folder;
    const std::string trace = folder.write("trace", as_text(subject.trace));
    // These are pages of memory, and an ELF header in the first would pass them off as a file.
    const std::string image =
        fmt::format("{}@{:x}", folder.write("code", as_text(real.code).substr(1)), real.start + 1);

    const std::array<Words, 3> choices{Words{"--format", "edges", "-j1"},
                                       Words{"--format", "text", "-j1"},
                                       Words{"--format", "text", "-j2"}};
    std::array<std::vector<double>, choices.size()> ours;
    std::array<std::vector<double>, choices.size()> ratios;
    std::vector<double> theirs;
    for (int round = 0; round < kDecodingRounds; ++round) {
        Libipt libipt(subject);
        theirs.push_back(cpu_seconds_for([&] { libipt.decode(); }));
        for (std::size_t i = 0; i < choices.size(); ++i) {
            Words command{"cov", "--trace", trace, "--image", image, "--cpu", "6/94/3"};
            command.insert(command.end(), choices[i].begin(), choices[i].end());
            const Finished cov = run_or_throw(branchfuzz_command(command));
            if (cov.out.empty() || !cov.err.empty()) throw Error("cov failed:\n{}", cov.err);
            ours[i].push_back(std::chrono::duration<double>(cov.cpu_time).count());
            ratios[i].push_back(theirs.back() / ours[i].back());
        }
    }
    for (std::size_t i = 0; i < choices.size(); ++i) {
        fmt::print("  {:<5} {:<18} {:.3f} against {:.2f} s: {} times\n", subject.name,
                   fmt::format("{}", fmt::join(choices[i], " ")), spread_of(ours[i]).median,
                   spread_of(theirs).median, spread_of(ratios[i]).text(1));
    }
}

/// In kilobytes.
double peak_memory_of_cov(const RecordingSpec& spec) {
    Words command{"cov", "--format", "edges", "-j2", "-o", "/dev/null", "--trace", spec.trace};
    for (const RecordingSpec::Image& image : spec.images) {
        command.push_back(fmt::format("--image={}@{:x}", image.file.native(),
                                      static_cast<std::uint64_t>(image.address)));
    }
    const Process process(branchfuzz_command(command));
    double peak = 0;
    while (!process.has_ended()) {
        std::ifstream status(fmt::format("/proc/{}/status", process.pid()));
        for (std::string word; status >> word;) {
            if (word == "VmHWM:") status >> peak;
        }
        usleep(2000);
    }
    return peak;
}

}  // namespace

void bench_decoding() {
    fmt::print("decoding: ours against a peer\n");
    if (const char* folder = std::getenv("BRANCHFUZZ_HARDWARE_TRACES")) {
        for (const char* name : {"Unzip", "foo"}) {
            const HardwareTrace real(fs::path(folder) / name);
            const Subject subject{name, real.modules, real.layout, real.trace, HardwareTrace::kCpu};
            compare_with<Libipt>("libipt", subject, subject);
            if (const char* library = std::getenv("BRANCHFUZZ_LIBXDC"))
                compare_with<Libxdc>("libxdc", subject, library, real);
        }
    } else {
        fmt::print("  no hardware traces: set BRANCHFUZZ_HARDWARE_TRACES and BRANCHFUZZ_LIBXDC\n");
    }
    ModuleSet modules;
    for (const Subject& subject : long_traces(modules))
        compare_with<Libipt>("libipt", subject, subject);
}

void bench_recordings() {
    if (const char* traces = std::getenv("BRANCHFUZZ_HARDWARE_TRACES")) {
        fmt::print("recordings: CPU time of cov on 100 MB of a hardware trace, against libipt's\n");
        for (const char* name : {"Unzip", "foo"}) compare_whole_cov(fs::path(traces) / name);
    }
    fmt::print("recordings: xmllint's trace, repeated\n");
    ModuleSet modules;
    const Subject subject = long_trace_of_xmllint(modules);
    const TempFolder folder;
    const std::size_t repeats = (100'000'000 / subject.trace.size()) + 1;
    const auto rate_with = [&](std::size_t threads) {
        return rate_of(repeats * subject.trace.size(), [&, threads] {
            ParallelCounter counter(modules, {}, threads);
            counter.set_layout(subject.layout);
            for (std::size_t i = 0; i < repeats; ++i) counter.feed(subject.trace);
            if (counter.finish() != 0 || counter.take_totals().empty())
                throw Error("a trace has gaps.");
        });
    };
    compare("2 threads to 1", "MB/s", (2 * kDecodingRounds) + 1, rate_with(2), rate_with(1));
    const RecordingSpec small = write_recording(subject, 100'000'000, folder);
    const RecordingSpec large = write_recording(subject, 1'000'000'000, folder);
    compare(
        "1 GB to 100 MB", "KB", 3, [&] { return peak_memory_of_cov(large); },
        [&] { return peak_memory_of_cov(small); });
}

}  // namespace branchfuzz::testing
