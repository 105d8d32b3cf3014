/// Against `perf script`, which has a PT decoder of its own.
#include <fcntl.h>
#include <fmt/core.h>

#include <random>

#include "engine/store/perf_data_writer.h"
#include "tests/packets/random_walk.h"
#include "tests/replay/fixture.h"
#include "tracer/decode/pt_packet.h"

namespace branchfuzz::testing {
namespace {

constexpr std::uint64_t kBase = 0x7000'0000;

Words words_of(const std::string& line) {
    std::istringstream stream(line);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// A location of ours, as perf prints its address.
std::string address_of(const std::string& location, std::uint64_t base) {
    if (location == "outside") return "0";
    return fmt::format("{:x}",
                       base + std::stoull(location.substr(location.rfind('+')), nullptr, 16));
}

class WithPerf : public InFolder {
protected:
    Words script(Words options) {
        options.insert(options.begin(), {"perf", "script", "-f", "-i", folder_ / "perf.data"});
        const Finished perf = run(options);
        EXPECT_EQ(perf.status, 0) << perf.err;
        EXPECT_THAT(perf.out + perf.err, Not(HasSubstr("trace error")));
        return lines_of(perf.out);
    }

    void expect_export_agrees(const std::string& input, const std::string& program) {
        ASSERT_EQ(replay(input, {"--format", "record", "-o", "record"}, program).status, 1);
        const auto view = [&](const std::string& format) {
            Words lines =
                lines_of(branchfuzz({"replay", "--trace", "record", "--format", format}).out);
            std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
            return lines;
        };
        const bool is_fixed = program != "bug_zoo";
        const std::uint64_t base = is_fixed ? 0x400000 : kBase;
        branchfuzz({"replay", "--trace", "record", "--format", "perf", "-o", "perf.data",
                    "--rebase", fmt::format("{:x}", base)});

        Words our_branches;
        for (const std::string& line : view("branches")) {
            const Words words = words_of(line);
            if (words[2] != "not-taken")
                our_branches.push_back(address_of(words[0], base) + ' ' +
                                       address_of(words[1], base));
        }
        Words their_branches;
        for (const std::string& line : script({"--itrace=be", "-F", "flags,ip,addr"})) {
            const Words words = words_of(line);
            const bool is_event = line.find("tr strt") != std::string::npos ||
                                  line.find("async") != std::string::npos ||
                                  line.find("syscall") != std::string::npos;
            if (!is_event) their_branches.push_back(words.end()[-3] + ' ' + words.back());
        }
        // The fault.
        if (their_branches.size() == our_branches.size() + 1) their_branches.pop_back();
        EXPECT_EQ(their_branches, our_branches);

        Words our_instructions;
        for (const std::string& line : view("insns"))
            our_instructions.push_back(address_of(words_of(line)[0], base));
        Words their_instructions;
        for (const std::string& line : script({"--insn-trace", "-F", "ip"}))
            their_instructions.push_back(words_of(line)[0]);
        // To a CPU, an instruction that faults has not run.
        if (our_instructions.size() == their_instructions.size() + 1) our_instructions.pop_back();
        EXPECT_EQ(their_instructions, our_instructions);

        const auto edges = [&](const std::string& trace) {
            return branchfuzz({"cov", "--trace", trace, "--format", "edges"}).out;
        };
        EXPECT_THAT(edges("perf.data"), AllOf(HasSubstr(program), edges("record")));
    }
};

TEST_F(WithPerf, TheExportHasOurBranchesInstructionsAndEdges) {
    for (const char* input : {"w44", "m44", "g44", "l009000"}) {
        SCOPED_TRACE(input);
        expect_export_agrees(input, "bug_zoo");
    }
    EXPECT_THAT(script({"--call-trace"}), Contains(HasSubstr("qsort")));
}

TEST_F(WithPerf, SoItHasWithSystemCallsInCoveredCode) {
    expect_export_agrees("h44", "bug_zoo_static");
}

constexpr ClockRates kRates{.mtc_period = 3,
                            .numerator = 100,
                            .denominator = 2,
                            .nominal_ratio = 24,
                            .zero = 5'000'000'000,
                            .multiplier = 853,
                            .shift = 11,
                            .reference = 1 << 30};

/// Adds to a trace the timing packets of a CPU that runs at 1.25 times its nominal speed.
class Timer {
public:
    Bytes time(ByteView trace) {
        using Kind = PtPacket::Kind;
        for (bool in_psb = false; !trace.empty();) {
            const PtPacket packet = parse_pt_packet(trace);
            if (!in_psb && (packet.kind <= Kind::tip_disable || packet.kind == Kind::psb))
                pass_time();
            out_.insert(out_.end(), trace.begin(), trace.begin() + packet.size);
            trace = trace.subspan(packet.size);
            if (packet.kind == Kind::psb) write_stamp();
            in_psb = packet.kind == Kind::psb || (in_psb && packet.kind != Kind::psb_end);
        }
        return out_;
    }

private:
    static constexpr std::uint64_t kCoreRatio = 30;
    static constexpr std::uint64_t kStampsInTick = kRates.numerator / kRates.denominator;

    [[nodiscard]] std::uint64_t stamp() const {
        return kRates.reference + (cycles_ * kRates.nominal_ratio / kCoreRatio);
    }
    [[nodiscard]] std::uint64_t mtc() const { return stamp() / kStampsInTick >> kRates.mtc_period; }

    void pass_time() {
        if (out_.empty()) return;
        std::uint64_t untold = 0;
        for (std::uint64_t left = 1 + (random_() % 30); left > 0; --left) {
            const std::uint64_t before = mtc();
            ++cycles_;
            ++untold;
            if (mtc() == before) continue;
            write((std::exchange(untold, 0) << 3) | 3, 1);
            write(mtc() << 8 | 0x59, 2);
        }
        write(untold << 3 | 3, 1);
    }

    void write_stamp() {
        write(stamp() << 8 | 0x19, 8);
        write(0x7302 | (stamp() / kStampsInTick & 0xffff) << 16 | (stamp() % kStampsInTick) << 40,
              7);
        write(0x0302 | kCoreRatio << 16, 4);
    }

    void write(std::uint64_t packet, unsigned size) {
        for (unsigned i = 0; i < size; ++i)
            out_.push_back(static_cast<std::uint8_t>(packet >> 8 * i));
    }

    std::mt19937 random_{1};
    std::uint64_t cycles_ = 0;
    Bytes out_;
};

TEST_F(WithPerf, TimesAndCyclesOfAMadeTraceAgree) {
    const RandomWalk walk(3, 6000);
    {
        const Descriptor file = open_for_writing(folder_ / "perf.data", O_TRUNC);
        PerfDataWriter writer(file.get(), "perf.data", {.rates = kRates});
        const PerfDataWriter::Task origin{100, 100, 0, kRates.zero};
        writer.name_thread(origin, "walker");
        writer.map(origin, {RandomWalk::kLoadAddress, walk.code.size(), RandomWalk::kFileOffset,
                            folder_.write("walk", as_text(walk.elf()))});
        writer.add_trace(origin, Timer().time(walk.trace));
        writer.finish();
    }

    // For each branch that perf shows: where it is and when, and the instructions and cycles so
    // far.
    using Row = std::pair<std::string, std::array<std::uint64_t, 2>>;
    const auto add_ipc = [](const std::string& line, Row& row) {
        const std::size_t open = line.rfind('(');
        if (open == std::string::npos) return false;
        row.second[0] += std::stoull(line.substr(open + 1));
        row.second[1] += std::stoull(line.substr(line.rfind('/') + 1));
        return true;
    };
    std::vector<Row> ours;
    Row row;
    std::string time;
    for (const std::string& line :
         lines_of(branchfuzz({"replay", "--trace", "perf.data", "--format", "branches"}).out)) {
        const Words words = words_of(line);
        if (line.starts_with("# time")) time = words[2];
        add_ipc(line, row);
        row.first =
            line[0] == '#' ? "" : address_of(words[0], RandomWalk::kLoadAddress) + ' ' + time + ':';
        if (line[0] != '#' && words[2] != "not-taken") ours.push_back(row);
    }

    row = {};
    std::size_t count = 0;
    std::size_t with_cycles = 0;
    bool has_lost_count = false;
    for (const std::string& line : script({"--itrace=be", "--ns", "-F", "time,flags,ip,ipc"})) {
        const bool has_cycles = add_ipc(line, row);
        // perf leaves out the cycles before an interrupt if no instruction ran in them.
        const bool is_interrupt = line.find("async") != std::string::npos;
        has_lost_count = has_lost_count || (is_interrupt && !has_cycles);
        if (is_interrupt || line.find("tr strt") != std::string::npos) continue;
        const Words words = words_of(line.substr(0, line.find("IPC")));
        ASSERT_LT(count, ours.size());
        const Row& our = ours[count++];
        EXPECT_EQ(our.first, words.back() + ' ' + words[0]) << line;
        if (has_cycles) {
            if (std::exchange(has_lost_count, false)) row.second[1] = our.second[1];
            EXPECT_EQ(our.second, row.second) << line;
            ++with_cycles;
        }
    }
    EXPECT_EQ(count, ours.size());
    EXPECT_GT(with_cycles, 1000);
    EXPECT_THAT(branchfuzz({"replay", "--trace", "perf.data"}).out,
                ContainsRegex("took an estimated [0-9.]+ us, [0-9,]+ cycles, IPC [0-9]"));
}

class TimedExport : public WithPerf {
protected:
    /// Exports `source`, and expects each taken branch to have in perf the time that it has here.
    void expect_times_agree(Words source) {
        source.insert(source.begin(), "replay");
        const auto with = [&](const Words& options) {
            Words all = source;
            all.insert(all.end(), options.begin(), options.end());
            return branchfuzz(all);
        };
        const auto times_of = [](const std::string& listing) {
            Words rows;
            std::string time;
            for (const std::string& line : lines_of(listing)) {
                const Words words = words_of(line);
                if (line.starts_with("# time tsc")) {
                    const std::uint64_t ticks = std::stoull(words[3]);
                    time = fmt::format("{}.{:09}", ticks / 1'000'000'000, ticks % 1'000'000'000);
                } else if (line.starts_with("# time")) {
                    time = words[2];
                } else if (line[0] != '#' && words[2] != "not-taken") {
                    rows.push_back(time + ": " + address_of(words[0], kBase));
                }
            }
            std::ranges::sort(rows);
            return rows;
        };
        const Words ours = times_of(with({"--format", "branches"}).out);
        ASSERT_GT(ours.size(), 500U);
        ASSERT_NE(words_of(ours.front())[0], words_of(ours.back())[0]);
        const Finished exported =
            with({"--format", "perf", "-o", "perf.data", "--rebase", fmt::format("{:x}", kBase)});
        ASSERT_EQ(exported.status, 0) << exported.err;

        Words theirs;
        for (const std::string& line : script({"--itrace=be", "--ns", "-F", "time,flags,ip"})) {
            if (line.find("tr strt") == std::string::npos &&
                line.find("async") == std::string::npos)
                theirs.push_back(words_of(line).front() + ' ' + words_of(line).back());
        }
        std::ranges::sort(theirs);
        EXPECT_EQ(theirs, ours);
        EXPECT_EQ(
            times_of(branchfuzz({"replay", "--trace", "perf.data", "--format", "branches"}).out),
            ours);
    }

    const RandomWalk walk_{3, 3000};
    const std::string code_ = folder_.write("walk", as_text(walk_.elf()));
};

TEST_F(TimedExport, HasTheTimesOfEachThread) {
    {
        const Descriptor file = open_for_writing(folder_ / "source", O_TRUNC);
        PerfDataWriter writer(file.get(), "source", {.rates = kRates});
        writer.map({100, 100, 0, kRates.zero},
                   {RandomWalk::kLoadAddress, walk_.code.size(), RandomWalk::kFileOffset, code_});
        for (const std::uint32_t thread : {100, 101}) {
            const PerfDataWriter::Task task{100, thread, 0, kRates.zero};
            writer.name_thread(task, "walker");
            writer.add_trace(task, Timer().time(RandomWalk(3, thread * 30).trace));
        }
        writer.finish();
    }
    expect_times_agree({"--trace", "source"});
}

TEST_F(TimedExport, OfRawPtHasItsTicks) {
    folder_.write("source", as_text(Timer().time(walk_.trace)));
    expect_times_agree(
        {"--trace", "source", "--image", fmt::format("{}@{:x}", code_, RandomWalk::kLoadAddress)});
}

}  // namespace
}  // namespace branchfuzz::testing
