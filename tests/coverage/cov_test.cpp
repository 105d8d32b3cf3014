/// `cov` and `cmin`, from the command line.
#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <set>

#include "tests/coverage/fixture.h"

namespace branchfuzz::testing {
namespace {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

void expect_refused(const Finished& finished, const std::string& cause) {
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(cause));
}

TEST_F(Coverage, TellsWhichFunctionsRanAndHowOften) {
    seeds({"aac", "ad"});
    const Json json = Json::parse(report({"--format", "json"}));
    const auto calls = [&](const char* name) {
        return row_of(json["functions"], "name", name)["calls"];
    };
    EXPECT_EQ(calls("main"), 2);
    EXPECT_EQ(calls("sample::Square::corners() const"), 3);
    EXPECT_EQ(calls("sample::Circle::corners() const"), 0);
    EXPECT_THAT(json["never_reached"].get<Words>(), ::testing::Contains("sample::jump_back()"));
    EXPECT_EQ(json["totals"]["edges"], lines_of(report({"--format", "edges"})).size());
    EXPECT_THAT(report({}), HasSubstr("estimate"));
}

TEST_F(Coverage, EachInputHasItsOwnEdgesAndOutcome) {
    seeds({"a", "aa", "c", "f", "h"});
    seed("twin", "aa");
    const Json inputs = Json::parse(report({"--format", "json", "-t", "200"}))["inputs"];
    const auto input = [&](const std::string& name) {
        return row_of(inputs, "path", "in/" + name);
    };
    EXPECT_EQ(input("a")["unique_edges"], 0);
    EXPECT_GT(input("c")["unique_edges"], 0);
    EXPECT_EQ(input("c")["unique"].size(), input("c")["unique_edges"]);
    EXPECT_EQ(input("c")["edges"],
              lines_of(branchfuzz({"cov", "-i", "in/c", "--format", "edges"}).out).size());
    EXPECT_EQ(input("twin")["duplicate_of"], "in/aa");
    EXPECT_EQ(input("f")["description"], "crashed with SIGSEGV");
    EXPECT_EQ(input("h")["outcome"], "timed-out");
}

TEST_F(Coverage, BlockersAreRankedByTheCodeBehindThem) {
    seeds({"abcdegi", "j", "xx"});
    const Json blockers = Json::parse(report({"--format", "json"}))["blockers"];
    EXPECT_EQ(blockers[0]["function"], "sample::check_magic(int)");
    EXPECT_EQ(blockers[0]["behind"]["functions"], 2);
    EXPECT_EQ(blockers[0]["smallest_input"], "in/j");
    EXPECT_EQ(blockers[0]["hits"], 3);
    EXPECT_THAT(blockers[0]["disassembly"].dump(), HasSubstr("'LOCK'"));
    EXPECT_EQ(row_of(blockers, "description", "2 of 10 cases never taken")["function"],
              "sample::obey(char)");

    seed("key", "LOCK");
    EXPECT_THAT(Json::parse(report({"--format", "json"}))["blockers"].dump(),
                Not(HasSubstr(blockers[0]["location"].dump())));
}

TEST_F(Coverage, ReachesTakesEveryWayOfNamingAPlace) {
    seeds({"a", "bc", "c", "f", "gi"});
    const auto reaching = [&](const std::string& place) {
        return lines_of(report({"--reaches", place}));
    };
    const Json functions = Json::parse(report({"--format", "json"}))["functions"];
    const Json sorter = row_of(functions, "name", "sample::sort_letters()");
    for (const std::string& place : Words{sorter["location"], "sample::sort_letters",
                                          "sample::sort_letters()", "_ZN6sample12sort_lettersEv",
                                          "sample::sort_letters+0x1", "qsort", "sample.cpp:49"}) {
        EXPECT_THAT(reaching(place), ElementsAre("in/c", "in/bc")) << place;
    }
    EXPECT_THAT(reaching("sample::twice"), ElementsAre("in/gi"));
    EXPECT_THAT(reaching("inlined_step"), ElementsAre("in/gi"));
    EXPECT_THAT(reaching("sample::fault"), ElementsAre("in/f"));
    EXPECT_THAT(reaching("sample::after_fault"), IsEmpty());
    for (const char* place : {"no_such_function", "sample+0xffffff", "other+0x1100"})
        expect_refused(cov({"--reaches", place}, {sample_}), "names no code");
}

TEST_F(Coverage, CodeAfterAFaultHasNotRun) {
    seeds({"f"});
    const Json functions = Json::parse(report({"--format", "json"}))["functions"];
    EXPECT_EQ(row_of(functions, "name", "sample::fault()")["reached"], true);
    EXPECT_EQ(row_of(functions, "name", "sample::after_fault()")["reached"], false);
}

TEST_F(Coverage, AgainstShowsBothSides) {
    seeds({"ac"});
    folder_.write("other/one", "ad");
    const Json json = Json::parse(report({"--against", "other", "--format", "json"}));
    const Json& ours = json["only_in_inputs"]["functions"];
    const Json& theirs = json["only_in_against"]["functions"];
    EXPECT_EQ(row_of(ours, "function", "sample::sort_letters()")["is_new"], true);
    EXPECT_EQ(row_of(theirs, "function", "sample::obey(char)")["smallest_input"], "other/one");
    EXPECT_THAT(ours.dump() + theirs.dump(), Not(HasSubstr("corners")));
    EXPECT_THAT(report({"--against", "in"}), HasSubstr("Only in in: 0 of"));
}

TEST_F(Coverage, ReportsAreTheSameForEveryTracerAndAnyWorkers) {
    seeds({"abc", "de", "f", "gij", "LOCKa"});
    const auto timeless = [&](Words options) {
        options.insert(options.end(), {"--format", "json"});
        Json json = Json::parse(report(options));
        for (Json& input : json["inputs"]) {
            input.erase("microseconds");
            input.erase("replay");
        }
        return json;
    };
    const Json first = timeless({"-j", "1"});
    EXPECT_THAT(Json::diff(first, timeless({"-j", "3", "--mode", "exec"})).dump(), "[]");
    EXPECT_THAT(Json::diff(first, timeless({"--tracer", "soft-pt"})).dump(), "[]");
}

TEST_F(Coverage, ARecordingCoversWhatItsRunDid) {
    seeds({"acde"});
    ASSERT_EQ(branchfuzz({"replay", "-i", "in/acde", "--format", "perf", "-o", "perf.data"}).status,
              0);
    const auto recorded = [&](const char* format) {
        return run(branchfuzz_command(
                       {"cov", "--trace", folder_ / "perf.data", "--format", format}))
            .out;
    };
    EXPECT_EQ(recorded("lcov"), report({"--format", "lcov"}));
    EXPECT_EQ(Json::parse(recorded("json"))["inputs"][0]["outcome"], "recorded");
    const Finished piped = run({"sh", "-c", R"(cat perf.data | "$0" cov --format edges --trace -)",
                                build_path("bin/branchfuzz")},
                               folder_.path());
    EXPECT_EQ(piped.out, report({"--format", "edges"})) << piped.err;
}

TEST_F(Coverage, OddFilesAreRunOrSkippedByName) {
    const std::string name = "line\nbreak \x1b[31m<b>";
    seed("deep/er/" + name, "c");
    seed("empty", "");
    seed("not\xffutf8", "a");
    fs::create_symlink("nothing", folder_ / "in/broken");
    fs::create_directory_symlink("..", folder_ / "in/deep/circle");
    ASSERT_EQ(mkfifo((folder_ / "in/pipe").c_str(), 0600), 0);

    const Finished text = cov({}, {sample_});
    EXPECT_THAT(text.err, ::testing::AllOf(HasSubstr("in/broken is skipped"),
                                           HasSubstr("in/pipe is skipped")));
    EXPECT_THAT(text.out, HasSubstr("line\\x0abreak \\x1b[31m<b>"));
    const Json inputs = Json::parse(report({"--format", "json"}))["inputs"];
    ASSERT_EQ(inputs.size(), 3);
    EXPECT_EQ(inputs[0]["path"], "in/deep/er/" + name);
    EXPECT_EQ(inputs[2]["path"], "in/not\\xffutf8");
}

TEST_F(Coverage, JsonKeepsEveryKeyOfItsSample) {
    seeds({"a", "c"});
    const auto keys_of = [](const Json& json) {
        std::set<std::string> keys;
        const Json flat = json.flatten();
        for (const auto& each : flat.items()) {
            std::string key = each.key();
            std::erase_if(key, [](char letter) { return letter >= '0' && letter <= '9'; });
            keys.insert(key);
        }
        return keys;
    };
    const Json sample = Json::parse(read_text(source_path("tests/formats/coverage-1.json")));
    const Json json = Json::parse(report({"--format", "json"}));
    EXPECT_EQ(json["format"], sample["format"]);
    EXPECT_THAT(keys_of(json), ::testing::IsSupersetOf(keys_of(sample)));
}

TEST_F(Coverage, BadOptionsAreRefusedAndNothingIsWritten) {
    seeds({"a"});
    expect_refused(cov({"--format", "lcov", "-o", "report"}, tagfile_),
                   "no covered module has DWARF");
    expect_refused(cov({"--reaches", "main", "--format", "html"}, {sample_}), "text or json");
    expect_refused(cov({"--per-input", "-o", "report"}, {sample_}), "drcov or modoff");
    expect_refused(cov({"--against", "absent"}, {sample_}), "absent");
    expect_refused(cov({"-o", "in/a"}, {sample_}), "one of the inputs");
    EXPECT_FALSE(fs::exists(folder_ / "report"));
    EXPECT_EQ(read_text(folder_ / "in/a"), "a");
}

TEST_F(Coverage, AReaderThatHasHadEnoughIsNoError) {
    seeds({"a"});
    Words command = branchfuzz_command({"cov", "-i", "in", "--format", "html"}, {sample_});
    command.insert(command.begin(), {"bash", "-o", "pipefail", "-c", R"("$@" | true)", "bash"});
    const Finished finished = run(command, folder_.path());
    EXPECT_EQ(finished.status, 0) << finished.err;
}

class Cmin : public Coverage {
protected:
    Finished cmin(const std::string& output, Words options = {}) {
        options.insert(options.begin(), {"cmin", "-i", "in", "-o", output});
        return branchfuzz(options);
    }

    std::set<std::string> edges_of(const std::string& folder) {
        std::set<std::string> edges;
        for (const std::string& line :
             lines_of(branchfuzz({"cov", "-i", folder, "--format", "edges"}).out))
            edges.insert(line.substr(0, line.rfind(' ')));
        return edges;
    }
};

TEST_F(Cmin, KeepsEveryEdgeInTheSmallestInputs) {
    seeds({"ab", "abab", "abababab", "cd", "ccccdddd", "abcdxxxxxxxx", "x"});
    ASSERT_EQ(cmin("out", {"-j", "3"}).status, 0);
    EXPECT_THAT(names_in("out"), ElementsAre("ab", "cd", "x"));
    EXPECT_EQ(edges_of("out"), edges_of("in"));
    EXPECT_EQ(names_in("in").size(), 7);
}

TEST_F(Cmin, KeepsBucketsOnRequest) {
    seeds({"aa", "aaaaa", "aaaaaa"});
    cmin("edges");
    cmin("buckets", {"--buckets"});
    EXPECT_THAT(names_in("edges"), ElementsAre("aa"));
    EXPECT_THAT(names_in("buckets"), ElementsAre("aa", "aaaaa"));
}

TEST_F(Cmin, SetsCrashesAndHangsAsideAndKeepsNamesakes) {
    seeds({"f", "h"});
    seed("one/seed.txt", "a");
    seed("two/seed.txt", "c");
    for (int again = 0; again < 2; ++again) {
        fs::remove_all(folder_ / "out");
        ASSERT_EQ(cmin("out/", {"-t", "200"}).status, 0);
        EXPECT_THAT(names_in("out"), ElementsAre("seed.2.txt", "seed.txt"));
        EXPECT_THAT(names_in("out.crashes"), ElementsAre("f"));
        EXPECT_THAT(names_in("out.hangs"), ElementsAre("h"));
    }
}

TEST_F(Cmin, WritesNeitherAmongItsInputsNorOverAnything) {
    seeds({"a"});
    folder_.write("full/a", "mine");
    fs::create_directory_symlink("in", folder_ / "link");
    for (const char* output : {"in", "in/small", "link/small"})
        expect_refused(cmin(output), "would change the inputs");
    expect_refused(cmin("full"), "is not empty");
    EXPECT_FALSE(fs::exists(folder_ / "in/small"));
    EXPECT_EQ(read_text(folder_ / "full/a"), "mine");
}

}  // namespace
}  // namespace branchfuzz::testing
