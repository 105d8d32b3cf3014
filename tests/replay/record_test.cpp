#include "engine/store/crash_record.h"
#include "tests/replay/fixture.h"
#include "tests/support/property.h"

namespace branchfuzz::testing {
namespace {

const fs::path kSample = source_path("tests/formats/crash-1.record");

/// What a sink is told, as a row of numbers for each branch and event.
struct Told final : BranchSink {
    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& each : branches) {
            rows.push_back({static_cast<std::uint64_t>(each.kind), each.from.offset, each.to.offset,
                            each.length, ticks});
        }
    }
    void on_event(const Event& event) override {
        rows.push_back({100, static_cast<std::uint64_t>(event.kind), event.location.offset,
                        event.number, ticks});
    }
    void on_clock(const Clock& clock) override { ticks = clock.ticks; }

    std::uint64_t ticks = 0;
    std::vector<std::array<std::uint64_t, 5>> rows;
};

RC_GTEST_PROP(StoredTrace, TellsWhatItWasTold, ()) {
    const auto any_place = [] {
        return Location{ModuleId{1}, any_between(1U, 4U) << any_between(0, 1) * 29};
    };
    TraceWriter writer;
    Told given;
    for (int left = any_between(0, 60); left > 0; --left) {
        const int choice = any_between(0, 9);
        const Branch branch{any_place(), any_place(), static_cast<BranchKind>(choice % 7), 2};
        const Event event{choice == 7 ? Event::Kind::entered : Event::Kind::signal, any_place(),
                          choice == 7 ? 0U : 11U};
        const Clock clock{.ticks = *rc::gen::arbitrary<std::uint64_t>()};
        for (TraceSink* sink : std::array<TraceSink*, 2>{&writer, &given}) {
            if (choice < 7) sink->on_branches({&branch, 1});
            if (choice == 7 || choice == 8) sink->on_event(event);
            if (choice == 9) sink->on_clock(clock);
        }
    }
    Told told;
    writer.take().play(told);
    RC_ASSERT(told.rows == given.rows);
}

RC_GTEST_PROP(CrashRecordReader, NoticesAnyDamage, ()) {
    static const Bytes whole = read_file(kSample);
    // Bytes 16 to 23 are the versions, for which other values are good too.
    Bytes bytes = damaged(whole);
    const bool is_damaged = bytes.size() != whole.size() ||
                            !std::equal(bytes.begin() + 24, bytes.end(), whole.begin() + 24);
    RC_PRE(is_damaged);
    const auto read = [&] {
        ModuleSet modules;
        Told told;
        read_crash_record(Spool(bytes), "sample", modules, as_recorded).trace.play(told);
    };
    RC_ASSERT_THROWS_AS(read(), Error);
}

class Records : public InFolder {
protected:
    /// Fuzzes a copy of bug_zoo from one crashing seed.
    void find(const std::string& crash, Words options = {}) {
        fs::copy_file(zoo_[0], folder_ / "zoo");
        folder_.write("in/fine", "fine");
        folder_.write("in/crash", crash);
        options.insert(options.begin(), {"fuzz", "-i", "in", "-o", "out", "-E", "0", "-j", "1"});
        const Finished finished = branchfuzz(options, {"./zoo"});
        ASSERT_EQ(finished.status, 0) << finished.err;
    }

    Finished read(const std::string& path, Words options = {}) {
        options.insert(options.begin(), {"replay", "--trace", path});
        return branchfuzz(options);
    }

    void expect_refusal(const std::string& content, const std::string& message) {
        const Finished finished = read(folder_.write("bad", content));
        EXPECT_EQ(finished.status, 2);
        EXPECT_THAT(finished.err, HasSubstr(message));
    }

    const std::string record_ = "out/default/records/crashes-000000.record";
    const std::string unconfirmed_ = "out/default/records/unconfirmed-000000.record";
};

TEST_F(Records, ReadTheSameWithoutTheProgram) {
    find("h44");
    std::map<std::string, std::string> views;
    for (const char* format : {"text", "branches", "calls", "insns"})
        views[format] = branchfuzz({"replay", "-i", "out", "--format", format}).out;
    EXPECT_THAT(views["text"],
                AllOf(HasSubstr("fatal: bad header"), HasSubstr("of a rerun under soft-pt"),
                      HasSubstr("libc.so.6+0x")));
    const std::string edges =
        branchfuzz({"cov", "-i", "out/default/crashes", "--format", "edges"}).out;

    fs::remove(folder_ / "zoo");
    // Registers hold addresses and process ids, which need not repeat; and a cause takes the
    // program.
    views["text"].erase(0, views["text"].find("Call stack"));
    EXPECT_THAT(read(record_).out, HasSubstr("fatal: bad header"));
    for (const auto& [format, view] : views) {
        const Finished finished = read(record_, {"--format", format});
        EXPECT_EQ(finished.status, 1);
        EXPECT_THAT(finished.out, ::testing::EndsWith(view));
    }
    EXPECT_EQ(branchfuzz({"cov", "--trace", record_, "--format", "edges"}).out, edges);
}

TEST_F(Records, ACrashThatNeverRecursKeepsItsRegistersAndEdges) {
    find("100" + folder_ / "mark", {"--allow-write", folder_.path()});
    const Finished finished = read(unconfirmed_);
    EXPECT_THAT(finished.out, AllOf(StartsWith("null write at zoo+0x"), HasSubstr("rsp 7f"),
                                    HasSubstr("0 of 10 runs"),
                                    HasSubstr("the original run under soft left counts of")))
        << finished.err;
    EXPECT_THAT(read(unconfirmed_, {"--format", "branches"}).err,
                HasSubstr("has no branches in order"));
    EXPECT_THAT(branchfuzz({"cov", "--trace", unconfirmed_, "--format", "edges"}).out,
                HasSubstr("zoo+0x"));

    const Finished again = branchfuzz({"replay", "-i", "out/default/unconfirmed"});
    EXPECT_EQ(again.status, 0);
    EXPECT_THAT(again.err, AllOf(HasSubstr("no longer crashes"), HasSubstr(unconfirmed_)));
}

TEST_F(Records, ACrashThatNeverRecursKeepsItsTraceUnderSoftPt) {
    find("100" + folder_ / "mark", {"--allow-write", folder_.path(), "--tracer", "soft-pt"});
    EXPECT_THAT(read(unconfirmed_).out,
                AllOf(HasSubstr("of the original run under soft-pt"), HasSubstr("-> open@plt")));
}

TEST_F(Records, ARebuiltProgramIsNoticed) {
    find("w00");
    const std::string before = read(record_).out;
    fs::copy_file(test_program("bug_zoo_no_plt"), folder_ / "zoo",
                  fs::copy_options::overwrite_existing);
    const Finished after = read(record_);
    EXPECT_EQ(after.out, before);
    EXPECT_THAT(after.err, HasSubstr("zoo has been rebuilt"));
    EXPECT_THAT(branchfuzz({"replay", "-i", "out"}).err, HasSubstr("zoo has been rebuilt"));
}

TEST_F(Records, TheEndIsReadWithoutTheStart) {
    ASSERT_EQ(replay("l001000000", {"--format", "record", "-o", "long"}).status, 1);
    const std::string end = read("long", {"--last", "50"}).out;
    ASSERT_THAT(end, HasSubstr("Last 50 branches"));

    ModuleSet modules;
    const CrashRecord record = read_crash_record(Spool::of_file(folder_ / "long"), "long", modules);
    ASSERT_GT(record.trace.pieces.size(), 2);
    std::string bytes = read_text(folder_ / "long");
    bytes[record.trace.pieces[0].end() - 1] ^= 1;
    folder_.write("long", bytes);
    EXPECT_EQ(read("long", {"--last", "50"}).out, end);
    EXPECT_THAT(read("long", {"--format", "branches"}).err, HasSubstr("fails its checksum"));
}

TEST_F(Records, CutAndNewerOnesAreSaidPlainly) {
    std::string bytes = read_text(kSample);
    expect_refusal(bytes.substr(0, 10), "is cut short");
    expect_refusal(bytes.substr(0, bytes.size() - 1), "is cut short");
    bytes[16] = bytes[20] = 6;
    expect_refusal(bytes, "newer version: it is in format 6");
}

TEST_F(Records, TheSampleOfFormatOneIsRead) {
    const Finished finished = read(kSample);
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.out, AllOf(StartsWith("abort at bug_zoo+0x"),
                                    HasSubstr("fatal: bad header"), HasSubstr("-> abort@plt")));
    EXPECT_THAT(read(kSample, {"--format", "insns"}).out, HasSubstr("  call 0x"));
}

}  // namespace
}  // namespace branchfuzz::testing
