#include "tracer/sources/recording.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <sstream>

#include "engine/store/perf_data_writer.h"
#include "tests/packets/decoding.h"
#include "tests/packets/packed_records.h"
#include "tests/packets/random_walk.h"
#include "tests/support/property.h"
#include "tracer/base/error.h"
#include "tracer/decode/perf/kernel_record.h"
#include "tracer/decode/perf/record_reader.h"
#include "tracer/decode/perf/recording_index.h"

namespace branchfuzz::testing {
namespace {

using ::testing::HasSubstr;
using Task = PerfDataWriter::Task;
using perf::TraceFormat;

constexpr Task kMain{.pid = 100, .tid = 100};
/// A stamp is a nanosecond.
constexpr ClockRates kRates{.multiplier = 1};

struct Played {
    EdgeMap edges;
    /// `FROM TO` of every branch, and the threads.
    Words history;
    std::string warnings;
    bool whole = false;
};

/// A folder with a recording and the libraries that it names.
class Made {
public:
    explicit Made(PerfDataWriter::Options options = {}, bool pipe_form = false)
        : file_(open_for_writing(path(), pipe_form ? O_APPEND : O_TRUNC)),
          writer(file_.get(), path(), options) {
        writer.name_thread(kMain, "walker");
    }

    [[nodiscard]] std::string path() const { return folder / "perf.data"; }

    void map(const Task& task, const RandomWalk& walk, const std::string& name = "walk",
             const std::string& build_id = "") {
        writer.map(task, {RandomWalk::kLoadAddress, walk.code.size(), RandomWalk::kFileOffset,
                          folder.write(name, as_text(walk.elf())), build_id});
    }

    /// One thread's whole run, in two chunks.
    void record(const RandomWalk& walk, bool as_bts = false) {
        map(kMain, walk);
        const ByteView trace = as_bts ? walk.bts() : walk.trace;
        const std::size_t half = as_bts ? 240 : 100 + find_psb(trace.subspan(100));
        writer.add_trace(kMain, trace.first(half));
        writer.add_trace(kMain, trace.subspan(half));
        writer.exit(kMain);
        writer.finish();
    }

    /// Makes the finished recording one of `perf record -z`.
    void compress(std::uint32_t type, std::size_t most = 1000) const {
        folder.write("perf.data", as_text(with_packed_records(read_file(path()), type, most)));
    }

    /// A turn on a CPU. As with hardware, only the CPU's first has a PSB.
    void add_turn(const Task& task, const RandomWalk& walk) {
        constexpr std::size_t kHeader = kPsbSize + 2;
        Bytes trace;
        if (started_.insert(task.cpu).second) append_empty_psb(trace);
        const std::uint64_t tsc_packet = (task.time + 10) << 8 | 0x19;
        for (unsigned shift = 0; shift < 64; shift += 8) trace.push_back(tsc_packet >> shift);
        trace.insert(trace.end(), walk.trace.begin() + kHeader, walk.trace.end());
        writer.switch_in(task);
        writer.add_trace(task, trace);
    }

    TempFolder folder;

private:
    Descriptor file_;
    std::set<std::uint32_t> started_;

public:
    PerfDataWriter writer;
};

Played play(RecordingSpec spec, bool ordered = false) {
    ModuleSet modules;
    Recorder recorder(modules, ordered);
    spec.threads = 2;
    ::testing::internal::CaptureStderr();
    try {
        play_recording(spec, modules, recorder);
    } catch (const Error& error) {
        return {.warnings = ::testing::internal::GetCapturedStderr() + "error: " + error.what()};
    }
    Played played{
        recorder.edges, {}, ::testing::internal::GetCapturedStderr(), recorder.outcome.trace_whole};
    for (const Branch& branch : recorder.branches)
        played.history.push_back(modules.describe(branch.from) + ' ' + modules.describe(branch.to));
    for (const Event& event : recorder.events) {
        if (event.kind == Event::Kind::thread)
            played.history.push_back(std::to_string(event.number));
    }
    return played;
}

/// As `play` gives them, if the walk's file is `name`.
void add_history(Words& history, const RandomWalk& walk, const std::string& name) {
    const auto text = [&](Location place) {
        return place.is_outside() ? "outside" : fmt::format("{}+{:#x}", name, place.offset);
    };
    for (const Branch& branch : walk.branches)
        history.push_back(text(branch.from) + ' ' + text(branch.to));
}

TEST(Recordings, GiveTheEdgesOfPtAndBtsInFileAndPipeForm) {
    const RandomWalk walk(1, 5000, encode::kAllForms);
    for (const TraceFormat format : {TraceFormat::pt, TraceFormat::bts}) {
        for (const bool pipe_form : {false, true}) {
            Made made({.format = format, .compressed_returns = true}, pipe_form);
            made.record(walk, format == TraceFormat::bts);
            for (const bool ordered : {false, true}) {
                const Played played = play({made.path()}, ordered);
                EXPECT_EQ(differences(true_edges(walk), played.edges), "");
                EXPECT_EQ(played.warnings, "");
            }
        }
    }
}

TEST(Recordings, AHoleOfLessThanABtsRecordIsNoLoss) {
    const RandomWalk walk(1, 5000, encode::kAllForms);
    for (const std::uint64_t hole : {8, 16, 24}) {
        Made made({.format = TraceFormat::bts});
        made.record(walk, true);
        // The second chunk's record starts with its size and its position.
        std::string file = read_text(made.path());
        std::array<std::uint64_t, 2> fields{walk.bts().size() - 240, 240};
        const std::size_t at =
            file.find(reinterpret_cast<const char*>(fields.data()), 0, sizeof fields);
        ASSERT_NE(at, std::string::npos);
        fields[1] += hole;
        std::memcpy(&file[at], fields.data(), sizeof fields);
        EXPECT_EQ(play({made.folder.write("with-hole", file)}).whole, hole < 24) << hole;
    }
}

TEST(Recordings, ThatWeWriteDecodeAlikeInPerfScript) {
    constexpr auto kForms =
        encode::kAllForms & ~encode::kTransactions & ~encode::kAsides & ~encode::kTriggers;
    const RandomWalk walk(2, 3000, kForms);
    for (const TraceFormat format : {TraceFormat::pt, TraceFormat::bts}) {
        Made made({.format = format, .compressed_returns = true, .cpu = CpuModel{6, 94, 3}});
        // In one chunk, since perf skips the last BTS record of each.
        made.map(kMain, walk);
        made.writer.add_trace(kMain, format == TraceFormat::bts ? walk.bts() : walk.trace);
        made.writer.finish();
        const Finished perf =
            run({"perf", "script", "-f", "-i", made.path(), "--itrace=b", "-F", "ip,addr"});
        ASSERT_EQ(perf.status, 0) << perf.err;

        std::vector<Edge> theirs;
        std::istringstream lines(perf.out);
        std::string arrow;
        for (std::uint64_t from = 0, to = 0; lines >> std::hex >> from >> arrow >> to;) {
            const Edge edge{walk.layout.locate(RuntimeAddress{from}),
                            walk.layout.locate(RuntimeAddress{to})};
            if (!edge.from.is_outside() && !edge.to.is_outside()) theirs.push_back(edge);
        }
        std::vector<Edge> truth;
        for (const Branch& branch : walk.branches) {
            if (branch.kind != BranchKind::not_taken && !branch.to.is_outside())
                truth.push_back({branch.from, branch.to});
        }
        EXPECT_TRUE(theirs == truth) << theirs.size() << " against " << truth.size() << perf.err;
    }
}

TEST(Recordings, OfSeveralCpusAreMergedByTimeAndReadWithEachProcessesCode) {
    const RandomWalk first(3, 100);
    const RandomWalk first_again(3, 150);
    const RandomWalk second(4, 100, encode::kPebsAndEvents | encode::kTriggers);
    Made made({.per_cpu = true, .rates = kRates});
    made.map({100, 100, 0, 1000}, first, "first");
    made.writer.fork({200, 200, 0, 1100}, kMain);
    made.map({200, 200, 1, 2500}, second, "second");
    made.add_turn({200, 200, 1, 2000}, first_again);
    made.add_turn({200, 200, 1, 3000}, second);
    made.add_turn({100, 101, 1, 5000}, first);
    made.add_turn({100, 100, 0, 1500}, first);
    made.add_turn({200, 200, 0, 4000}, second);
    made.writer.finish();

    Words expected;
    add_history(expected, first, "first");
    add_history(expected, first_again, "first");
    add_history(expected, second, "second");
    add_history(expected, second, "second");
    add_history(expected, first, "first");
    expected.insert(expected.end(), {"100", "200", "101"});
    const Played ordered = play({made.path()}, true);
    EXPECT_TRUE(ordered.history == expected);
    EXPECT_EQ(ordered.warnings, "");
    EXPECT_EQ(differences(ordered.edges, play({made.path()}).edges), "");
    made.compress(perf::kCompressedRecord);
    EXPECT_TRUE(play({made.path()}, true).history == expected);
}

RC_GTEST_PROP(CompressedRecordings, GiveTheSameEdgesHoweverTheStreamIsCut,
              (bool pipe_form, bool is_padded)) {
    static const RandomWalk kWalk(12, 300, encode::kAllForms);
    Made made({.compressed_returns = true}, pipe_form);
    made.record(kWalk);
    made.compress(is_padded ? perf::kPaddedCompressedRecord : perf::kCompressedRecord,
                  any_between<std::size_t>(1, 200));
    const Played played = play({made.path()});
    RC_ASSERT(played.warnings == "");
    RC_ASSERT(differences(true_edges(kWalk), played.edges) == "");
}

TEST(CompressedRecordings, ThatAreBrokenSaySo) {
    const RandomWalk walk(12, 300);
    Made made;
    made.record(walk);
    made.compress(perf::kCompressedRecord);
    std::string file = read_text(made.path());
    file.at(file.find("\x28\xb5\x2f\xfd")) = 0;
    EXPECT_THAT(play({made.folder.write("broken", file)}).warnings, HasSubstr("cut or corrupt"));
}

TEST(CompressedRecordings, AreRefusedIfTheyUnpackToFarMoreThanPerfsWould) {
    Made made({}, true);
    Bytes file = read_file(made.path());
    constexpr perf_event_header kLong{PERF_RECORD_LOST, 0, 0x8000};
    for (int i = 0; i < 600; ++i) {
        file.resize(file.size() + kLong.size);
        std::memcpy(&file[file.size() - kLong.size], &kLong, sizeof kLong);
    }
    const Bytes packed = with_packed_records(file, perf::kCompressedRecord, 1000);
    EXPECT_THAT(play({made.folder.write("bomb", as_text(packed))}).warnings,
                HasSubstr("unpack to over 64 times their size.\nRecord it again without -z."));
}

TEST(CompressedRecordings, OfTheRealPerfHaveTheMappingsThatPerfScriptShows) {
    struct Mappings final : perf::RecordListener {
        void on_attribute(ByteView /*attribute*/, ByteView /*ids*/) override {}
        void on_feature(std::uint64_t /*number*/, ByteView /*content*/) override {}
        void on_record(std::uint64_t /*offset*/, ByteView record) override {
            const perf::KernelRecord parsed = perf::parse_kernel_record(record, 0);
            if (parsed.kind == perf::KernelRecord::Kind::code && !is_kernel_address(parsed.start))
                paths.emplace(parsed.path);
        }
        void on_damage(std::uint64_t offset) override { ADD_FAILURE() << "damage at " << offset; }

        std::multiset<std::string> paths;
    };
    const TempFolder folder;
    for (const char* output : {"perf.data", "- >perf.data"}) {
        // The ring is small, so that it wraps inside records.
        const Finished recorded = run({"sh", "-c",
                                       fmt::format("perf record -z -m 4 -e cpu-clock:u -o {} -- sh "
                                                   "-c 'for i in $(seq 60); do /bin/true; done'",
                                                   output)},
                                      folder.path());
        if (recorded.status != 0) GTEST_SKIP() << "perf cannot record here: " << recorded.err;
        std::istringstream lines(
            run({"sh", "-c",
                 fmt::format("perf script -f --show-mmap-events -i {}perf.data",
                             output[0] == '-' ? "- <" : "")},
                folder.path())
                .out);
        std::multiset<std::string> theirs;
        for (std::string line; std::getline(lines, line);) {
            if (line.find("PERF_RECORD_MMAP2") != std::string::npos)
                theirs.insert(line.substr(line.rfind(' ') + 1));
        }
        perf::TraceFile file(folder / "perf.data");
        Mappings ours;
        perf::read_records(file, ours);
        EXPECT_GT(ours.paths.size(), 60U);
        EXPECT_EQ(ours.paths, theirs) << output;
    }
}

TEST(Recordings, MakeNoEdgeAcrossTraceThatTheKernelDropped) {
    const RandomWalk walk(5, 3000);
    Made made;
    made.map(kMain, walk);
    const ByteView trace = walk.trace;
    const std::size_t psb = 400 + find_psb(trace.subspan(400));
    made.writer.add_trace(kMain, trace.first(psb));
    made.writer.lose_trace(kMain);
    made.writer.add_trace(kMain, trace.subspan(psb + 300));
    made.writer.finish();
    const Played played = play({made.path()});
    EXPECT_TRUE(is_part_of(played.edges, true_edges(walk)));
    EXPECT_GT(played.edges.size(), true_edges(walk).size() * 9 / 10);
    EXPECT_FALSE(played.whole);
    EXPECT_THAT(played.warnings, HasSubstr("1 where trace was lost while recording; at offset 0x"));
}

TEST(Recordings, NameAMissingFileAndFindItUnderSymfs) {
    const RandomWalk walk(6, 500);
    Made made;
    made.record(walk);
    const TempFolder root;
    root.write(fs::path(made.folder / "walk").relative_path(), as_text(walk.elf()));
    fs::remove(made.folder / "walk");

    const Played without = play({made.path()});
    EXPECT_TRUE(without.edges.empty());
    EXPECT_THAT(without.warnings, HasSubstr(made.folder / "walk is not found"));
    EXPECT_EQ(play({.trace = made.path(), .symfs = root.path()}).edges, true_edges(walk));
}

TEST(Recordings, RefuseAnotherBuildOfAFile) {
    const RandomWalk walk(6, 500);
    Made made;
    made.map(kMain, walk, "walk", "0123456789abcdef");
    made.writer.add_trace(kMain, walk.trace);
    made.writer.finish();
    const Played played = play({made.path()});
    EXPECT_TRUE(played.edges.empty());
    EXPECT_THAT(played.warnings, HasSubstr("is another build"));
}

TEST(Recordings, OfRawPtTakeRawCodeOrAnElfFile) {
    const RandomWalk walk(7, 2000, encode::kAllForms);
    const TempFolder folder;
    RecordingSpec spec{folder.write("trace.pt", as_text(walk.trace))};
    EXPECT_THAT(play(spec).warnings, HasSubstr("Add --image"));
    for (const Bytes& image : {walk.code, walk.elf()}) {
        spec.images = {
            {folder.write("walk", as_text(image)), RuntimeAddress{RandomWalk::kLoadAddress}}};
        EXPECT_EQ(play(spec).edges, true_edges(walk));
    }
    folder.write("walk", as_text(RandomWalk(8, 1).code));
    EXPECT_THAT(play(spec).warnings, HasSubstr("the trace does not fit the code"));
    spec.images[0].address = RuntimeAddress{0x1000};
    EXPECT_THAT(play(spec).warnings, HasSubstr("no code is known at address 0x7f123456ff00"));
    EXPECT_THAT(play({folder.write("empty", "")}).warnings, HasSubstr("is empty"));
    spec.trace = folder.write("text", "no trace at all");
    EXPECT_THAT(play(spec).warnings, HasSubstr("no PSB"));
}

TEST(Recordings, ComeThroughAPipe) {
    const RandomWalk walk(9, 2000);
    Made made({}, true);
    made.record(walk);
    const std::string pipe = made.folder / "pipe";
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    const Process writer({"sh", "-c", R"(sleep 0.1; cat "$0" >"$1")", made.path(), pipe});
    EXPECT_EQ(play({pipe}).edges, true_edges(walk));
}

RC_GTEST_PROP(Recordings, ThatAreCutGiveWhatCameBeforeAndSaySo, (bool pipe_form)) {
    static const RandomWalk kWalk(10, 1500);
    Made made({}, pipe_form);
    made.record(kWalk);
    // A pipe that is cut between two records cannot be told from a whole one.
    const auto size = any_between<std::size_t>(4, (fs::file_size(made.path()) / 8) - 1) * 8 - 1;
    fs::resize_file(made.path(), size);
    const Played played = play({made.path()});
    RC_ASSERT(is_part_of(played.edges, true_edges(kWalk)));
    RC_ASSERT(size < 1000 || !played.edges.empty());
    RC_ASSERT(played.warnings.find("cut or") != std::string::npos);
}

RC_GTEST_PROP(Recordings, SurviveDamage, (bool per_cpu, bool ordered)) {
    static const RandomWalk kWalk(11, 200, encode::kAllForms);
    Made made({.per_cpu = per_cpu, .rates = kRates}, any_between(0, 1) == 1);
    made.writer.switch_in(kMain);
    made.record(kWalk);
    if (any_between(0, 2) == 0) made.compress(perf::kPaddedCompressedRecord);
    made.folder.write("perf.data", as_text(damaged(read_file(made.path()), 900)));
    for (const auto& edge : play({made.path()}, ordered).edges)
        RC_ASSERT(edge.first.starts_with("walk+"));
}

TEST(OutsideTraces, RealRecordingsOfPerfParse) {
    const char* folder = std::getenv("BRANCHFUZZ_PERF_RECORDINGS");
    if (folder == nullptr)
        GTEST_SKIP()
            << "set BRANCHFUZZ_PERF_RECORDINGS to perf_data_converter's src/quipper/testdata";
    for (const char* name : {"perf.data.intel_pt-4.14", "perf.data.piped.intel_pt-4.14"}) {
        perf::TraceFile file(fs::path(folder) / name);
        const perf::RecordingIndex index = perf::read_recording_index(file);
        EXPECT_EQ(index.buffers.size(), 2U);
        EXPECT_TRUE(index.is_timed && index.damage.empty());
        EXPECT_EQ(index.cpu, (CpuModel{6, 78, 3}));
        // They come without their code.
        const std::string warnings = play({file.path()}).warnings;
        EXPECT_THAT(warnings, HasSubstr("/lib64/ld-2.23.so is not found"));
        EXPECT_THAT(warnings, ::testing::Not(HasSubstr("corrupt")));
    }
}

}  // namespace
}  // namespace branchfuzz::testing
