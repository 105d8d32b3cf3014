#include <gtest/gtest.h>

#include <csignal>
#include <sstream>

#include "tests/oracle/qemu_oracle.h"

namespace branchfuzz::testing {
namespace {

/// `soft`, and `soft-pt` through our decoder and through libipt, against QEMU.
void expect_same_as_qemu(const Words& command, const std::string& input, std::size_t least_edges) {
    const OracleRun oracle = run_under_qemu(command, input);
    ASSERT_GE(oracle.edges.size(), least_edges);
    const std::vector<std::pair<LocalSource, bool>> ways{
        {LocalSource::soft, false}, {LocalSource::soft_pt, false}, {LocalSource::soft_pt, true}};

    for (const auto& [source, ordered] : ways) {
        for (const Mode mode : {Mode::fork, Mode::exec}) {
            TargetSpec spec = spec_for(command, mode);
            // One of the modes runs wherever ASLR puts it.
            spec.repeatable = (mode == Mode::fork) != ordered;
            ModuleSet modules;
            const auto tracer = make_local_tracer(source, spec, modules);
            SCOPED_TRACE(name_of(source) + (ordered ? " libipt " : " ") + name_of(mode));
            Recorder recorder(modules, ordered);
            for (const char* cache : {"cold", "warm"}) {
                recorder.run(*tracer, input);
                EXPECT_EQ(describe(recorder.outcome),
                          "exited with status " + std::to_string(oracle.status));
                EXPECT_TRUE(recorder.outcome.trace_whole) << cache;
                EXPECT_EQ(differences(oracle.edges, recorder.edges), "") << cache;
            }
        }
    }
}

const std::string kText = "Mc: the quick brown fox, 0123456789, jumps over the lazy dog";

TEST(SameEdgesAsQemu, InPositionIndependentProgram) {
    expect_same_as_qemu({test_program("branches_pie")}, kText, 30);
}

TEST(SameEdgesAsQemu, InFixedAddressProgram) {
    expect_same_as_qemu({test_program("branches_fixed")}, kText, 30);
}

TEST(SameEdgesAsQemu, InStaticProgram) {
    expect_same_as_qemu({test_program("branches_static")}, kText, 30);
}

TEST(SameEdgesAsQemu, InStaticPieProgram) {
    expect_same_as_qemu({test_program("branches_static_pie")}, kText, 30);
}

TEST(SameEdgesAsQemu, InProgramBeyondTheReachOfTheCache) {
    expect_same_as_qemu({test_program("branches_far")}, kText, 30);
}

TEST(SameEdgesAsQemu, WithExceptionsAndDlopen) {
    expect_same_as_qemu({test_program("exceptions")}, kText, 30);
}

TEST(SameEdgesAsQemu, InReadelf) {
    expect_same_as_qemu({"readelf", "-a", "/dev/stdin"},
                        read_text(source_path("corpus/elf/library.elf")), 500);
}

TEST(SameEdgesAsQemu, InSqlite) {
    expect_same_as_qemu({"sqlite3", "-safe", "-init", "/dev/null", ":memory:"},
                        "SELECT 1 + 2, upper('a');\n", 1000);
}

/// Compares the lines of a listing that are no events, each up to `end`.
void expect_listing(const Words& expected, const std::string& listing, std::string_view end) {
    std::istringstream lines(listing);
    std::size_t count = 0;
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with('#')) continue;
        ASSERT_LT(count, expected.size()) << line;
        ASSERT_EQ(line.substr(0, line.find(end)), expected[count]) << "line " << count;
        ++count;
    }
    EXPECT_EQ(count, expected.size());
}

void expect_history_of_qemu(const Words& command, const std::string& input, int status) {
    const OracleRun oracle = run_under_qemu(command, input);
    ASSERT_EQ(oracle.status, status);
    ASSERT_GE(oracle.branches.size(), 20);
    const TempFolder folder;
    const auto replay = [&](const std::string& format) {
        return run(branchfuzz_command(
                       {"replay", "-i", folder.write("in", input), "--format", format}, command))
            .out;
    };
    expect_listing(oracle.branches, replay("branches"), "\n");
    expect_listing(oracle.instructions, replay("insns"), " ");
}

TEST(SameHistoryAsQemu, UpToEachKindOfCrash) {
    const std::string data(40, 'A');
    for (const auto& [bug, signal] : std::map<std::string, int>{{"w", SIGSEGV},
                                                                {"m", SIGSEGV},
                                                                {"d", SIGFPE},
                                                                {"h", SIGABRT},
                                                                {"s", SIGSEGV},
                                                                {"j", SIGSEGV},
                                                                {"g", SIGSEGV}}) {
        SCOPED_TRACE(bug);
        expect_history_of_qemu({test_program("bug_zoo")},
                               std::string(bug).append("6b").append(data), 128 + signal);
    }
}

TEST(SameHistoryAsQemu, InReadelf) {
    expect_history_of_qemu({"readelf", "-a", "/dev/stdin"},
                           read_text(source_path("corpus/elf/library.elf")), 0);
}

}  // namespace
}  // namespace branchfuzz::testing
