/// The options of TARGET, and the containment.
#include <arpa/inet.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

class Target : public CommandLine {
protected:
    /// Whether the puppet manages to do what `order` says.
    bool manages(const std::string& order, const Words& options = {}, Words arguments = {}) {
        seed("order", order);
        arguments.insert(arguments.begin(), puppet_);
        const Finished finished = cov(options, arguments);
        EXPECT_THAT(finished.out, HasSubstr("exited with status")) << finished.err;
        return finished.out.find("exited with status 0") != std::string::npos;
    }

    /// Whether this kernel gives that part of the containment.
    static bool is_in_force(const std::string& part) {
        return run(branchfuzz_command({"doctor"})).out.find(part) != std::string::npos;
    }
};

TEST_F(Target, DoctorSaysWhatWorksAndWhatIsInForce) {
    const auto report = [](const Words& options, const Words& target) {
        return nlohmann::json::parse(run(branchfuzz_command(options, target)).out);
    };
    const nlohmann::json plain = report({"doctor", "--format", "json"}, {});
    EXPECT_EQ(plain["tracers"]["pt"]["available"], false);
    EXPECT_EQ(plain["tracers"]["soft"]["available"], true);
    EXPECT_EQ(plain["containment"]["network"], true);

    const nlohmann::json open = report({"doctor", "--format", "json", "--no-sandbox"},
                                       {test_program("use_of_gs_is_refused")});
    EXPECT_THAT(open["tracers"]["soft-pt"]["reason"].get<std::string>(), HasSubstr("GS segment"));
    EXPECT_EQ(open["confirmation"]["available"], true);
    EXPECT_EQ(open["containment"]["files"], false);
}

TEST_F(Target, DoctorFailsIfTheProgramEndsOtherwiseThanNatively) {
    const auto doctor = [&](std::string_view input) {
        return run(branchfuzz_command({"doctor", "-i", folder_.write("input", input)}, {puppet_}));
    };
    const Finished differs = doctor("traced");
    EXPECT_EQ(differs.status, 2);
    EXPECT_THAT(differs.err, HasSubstr("does not run as it does natively"));
    EXPECT_THAT(differs.out, HasSubstr("runs a second"));
    for (const char* same : {"crash", "read nothing"}) EXPECT_EQ(doctor(same).status, 0) << same;
}

TEST_F(Target, DoctorNamesTheModeThatFuzzTakes) {
    seed("a", "aa");
    for (const std::string& program : {puppet_, test_program("spoiler")}) {
        const Finished doctor = run(
            branchfuzz_command({"doctor", "--format", "json", "-i", folder_ / "in/a"}, {program}));
        const std::string mode = nlohmann::json::parse(doctor.out)["mode"]["name"];
        EXPECT_THAT(fuzz({"-E", "0"}, {program}).err, HasSubstr(" in " + mode + " mode"));
        fs::remove_all(folder_ / "out");
    }
}

TEST_F(Target, AFixedStandardInputIsWholeInEveryRunAndIsRecorded) {
    // It crashes if its file equals its standard input.
    const Words program{test_program("two_inputs"), "@@"};
    folder_.write("fixed", "two");
    for (const char* text : {"one", "three", "two"}) seed(text, text);
    for (const char* mode : {"snapshot", "fork", "exec"}) {
        fs::remove_all(folder_ / "out");
        fuzz({"-E", "0", "--stdin", "fixed", "--threads", "real", "--mode", mode}, program);
        EXPECT_THAT(contents("crashes"), ::testing::ElementsAre("two")) << mode;
    }
    const std::string record = folder_ / "out/default/records/crashes-000000.record";
    for (const Finished& replayed : {run(branchfuzz_command({"replay", "-i", folder_ / "out"})),
                                     run(branchfuzz_command({"replay", "-i", record}, program))}) {
        EXPECT_EQ(replayed.status, 1) << replayed.err;
        EXPECT_THAT(replayed.err, HasSubstr("--threads=real"));
    }
}

TEST_F(Target, BadThreadsAndStandardInputsAreRefused) {
    seed("a", "a");
    EXPECT_THAT(cov({"--threads", "many"}, {puppet_}).err, HasSubstr("takes turns or real"));
    EXPECT_THAT(cov({"--stdin", "in/a"}, {puppet_}).err,
                HasSubstr("where the fuzzed input would go"));
    EXPECT_THAT(cov({"--stdin", "none"}, {puppet_, "@@"}).err, HasSubstr("cannot read"));
    EXPECT_THAT(cov({"--stdin", "in"}, {puppet_, "@@"}).err, HasSubstr("takes a plain file"));
}

TEST_F(Target, WritesOnlyToItsOwnFolder) {
    if (!is_in_force("writes only"))
        GTEST_SKIP() << "the kernel has neither Landlock nor namespaces";
    const std::string outside = "write " + folder_ / "escaped";
    EXPECT_TRUE(manages("write beside"));
    EXPECT_FALSE(manages(outside));
    EXPECT_FALSE(fs::exists(folder_ / "escaped") || fs::exists(folder_ / "beside"));
    EXPECT_TRUE(manages(outside, {"--allow-write", "."}));
    EXPECT_TRUE(manages(outside, {"--no-sandbox"}));
}

TEST_F(Target, HasATmpOfItsOwnInEachRun) {
    if (run({"unshare", "--map-current-user", "--pid", "--fork", "--mount-proc", "true"}).status !=
        0)
        GTEST_SKIP() << "the kernel gives no namespaces";
    const TempFolder users("/tmp");
    const std::string kept = users.write("kept", "x");
    const std::string litter = users.path().native() + ".litter";
    seed("a", "1");
    seed("b", "2");
    const Finished finished =
        cov({"-j", "1", "--allow-write", users.path()},
            {"sh", "-c", R"(cat "$0" && mkdir "$1" && touch "$1/file")", kept, litter});
    EXPECT_THAT(finished.out, HasSubstr("2  exited with status 0"));
    EXPECT_TRUE(fs::exists(kept));
    EXPECT_FALSE(fs::exists(litter));
}

TEST_F(Target, ReachesNoNetwork) {
    const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(listen(listener.get(), 8), 0);
    getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
    const std::string order = "connect " + std::to_string(ntohs(address.sin_port));
    EXPECT_FALSE(manages(order));
    EXPECT_TRUE(manages(order, {"--allow-network"}));
}

TEST_F(Target, SignalsNoOtherProcess) {
    if (!is_in_force("cannot signal"))
        GTEST_SKIP() << "the kernel has neither Landlock 6 nor namespaces";
    const Process bystander({"sleep", "100"});
    const std::string order = "signal " + std::to_string(bystander.pid());
    EXPECT_FALSE(manages(order));
    EXPECT_TRUE(manages(order, {"--no-sandbox"}));
}

TEST_F(Target, HasAllOfItsMemoryLimitAndNoMore) {
    EXPECT_TRUE(manages("allocate 80", {"-m", "100"}));
    EXPECT_FALSE(manages("allocate 120", {"-m", "100"}));
    EXPECT_TRUE(manages("allocate 120", {"-m", "none"}));
}

TEST_F(Target, GetsItsInputUnderTheNameThatItNeeds) {
    EXPECT_TRUE(manages("show", {"-e", "png", "--stdout", "shown"}, {"@@"}));
    EXPECT_THAT(read_text(folder_ / "shown"), ::testing::MatchesRegex("/.*\\.png\n"));
    EXPECT_TRUE(manages("fine", {"-f", "etc/settings.ini"}, {"etc/settings.ini"}));
    EXPECT_FALSE(fs::exists(folder_ / "etc"));
}

TEST_F(Target, CanEnterTheFolderOfItsInputBeforeItReadsIt) {
    seed("a", "input");
    seed("b", "input too");
    cov({"-j1", "-f", "a/b/in", "--stdout", "shown"},
        {"sh", "-c", "cd a/b && read -r line <in; test -e ../left || echo $line; : >../left"});
    EXPECT_EQ(read_text(folder_ / "shown"), "input\ninput too\n");
}

TEST_F(Target, KeepsItsLocksWhereItsProcessIdVaries) {
    seed("a", "input");
    EXPECT_THAT(cov({"--no-sandbox"}, {test_program("lock_held_over_first_read")}).out,
                HasSubstr("exited with status 0"));
}

TEST_F(Target, IsReportedAsForkedOnceMostRunsAre) {
    // Its runs can be restored, and those of its mutants cannot.
    seed("a", "0");
    const Finished finished = fuzz({"-E", "3000"}, {test_program("spoiler")});
    EXPECT_THAT(finished.err, HasSubstr("in snapshot mode"));
    EXPECT_THAT(run(branchfuzz_command({"status", "out"}), folder_.path()).out,
                HasSubstr("The mode is fork, which is slow, because it calls setpgid"));
}

TEST_F(Target, CannotMakeTheNextInputOverwriteAnotherFile) {
    seed("a", "1");
    seed("b", "2");
    const std::string victim = folder_.write("victim", "kept");
    cov({"--no-sandbox", "-f", folder_ / "fixed"}, {"ln", "-sf", victim, "@@"});
    EXPECT_EQ(read_text(victim), "kept");
}

TEST_F(Target, FindsTheRelativePathsOfItsCommand) {
    folder_.write("data/settings", "x");
    const std::string above = "../" + folder_.path().filename().native() + "/data/settings";
    seed("a", "input");
    EXPECT_EQ(
        cov({"--stdout", "shown"}, {"cat", "data/settings", above, "./data/settings", "@@"}).status,
        0);
    EXPECT_EQ(read_text(folder_ / "shown"), "xxxinput");
}

TEST_F(Target, RunsWhereAndWithWhatItIsTold) {
    folder_.write("home/own", "x");
    EXPECT_FALSE(manages("read own"));
    EXPECT_TRUE(manages("read own", {"--cwd", "home"}));
    EXPECT_TRUE(manages("getenv COLOUR", {"--env", "COLOUR=a b=c", "--stdout", "shown"}));
    EXPECT_EQ(read_text(folder_ / "shown"), "a b=c\n");
    // It would stop the runtime from loading if it applied to that.
    folder_.write("libs/libZydis.so.4.0", "no library");
    EXPECT_TRUE(manages("fine", {"--env", "LD_LIBRARY_PATH=libs"}));
}

TEST_F(Target, MayBeAScript) {
    chmod(folder_.write("script", "#!/bin/sh\n" + puppet_ + " \"$1\"; exit 0\n").c_str(), 0755);
    seed("a", "crash");
    seed("b", "fine");
    EXPECT_EQ(fuzz({"-E", "0"}, {"./script", "@@"}).status, 0);
    EXPECT_THAT(saved("crashes").at(0).filename(), HasSubstr("at:puppet+"));
}

TEST_F(Target, CanHaveOnlyALateLibraryCovered) {
    for (const char* name : {"a", "b", "c"}) seed(name, "p");
    const Finished finished = cov({"--module", "libplugin_o", "--format", "edges", "-j", "2"},
                                  {test_program("plugin_host")});
    std::istringstream lines(finished.out);
    for (std::string line; std::getline(lines, line);) {
        EXPECT_THAT(line, ::testing::StartsWith("libplugin_one.so+0x"));
    }
    EXPECT_THAT(finished.out, HasSubstr(" 333\n"));
}

TEST_F(Target, RunsTheCodeOfEachInputThatItLoads) {
    // Inputs of one size, at one path, have the same inode and date too.
    const std::array plugins{read_text(test_program("libplugin_one.so")),
                             read_text(test_program("libplugin_two.so"))};
    ASSERT_EQ(plugins[0].size(), plugins[1].size());
    for (int i = 0; i < 4; ++i) seed(std::to_string(i), plugins[i % 2]);
    const Words host{test_program("input_loader"), "@@"};
    for (const std::string& path : {std::string("plugin.so"), folder_ / "plugin.so"}) {
        const Finished finished = cov({"-j", "1", "-f", path}, host);
        EXPECT_THAT(finished.out, HasSubstr("2  exited with status 1")) << finished.err;
        EXPECT_THAT(finished.out, HasSubstr("2  exited with status 2"));
    }
}

TEST_F(Target, HasWhatItUnpacksCoveredButNotWhatItGenerates) {
    seed("a", "a");
    const auto edges = [&](const char* program, Words options = {}) {
        options.insert(options.end(), {"--format", "edges"});
        return cov(options, {test_program(program)}).out;
    };
    const char* const packed = "image_unpacked_into_memory_is_covered";
    EXPECT_THAT(edges(packed), ::testing::ContainsRegex("unpacked-[0-9a-f]+\\+0x1000 101\n"));
    EXPECT_EQ(edges(packed, {"--no-repeatable"}), edges(packed));
    EXPECT_THAT(edges(packed, {"--module", "image_"}), Not(HasSubstr("unpacked-")));
    for (const char* program : {"generated_code", "code_that_rewrites_its_next_instruction"})
        EXPECT_THAT(edges(program), AllOf(HasSubstr(program), Not(HasSubstr("unpacked-"))));
}

TEST_F(Target, HasTheSameCoverageWhereverItIsLoaded) {
    seed("a", "p");
    const Finished fixed = cov({"--format", "edges"}, {test_program("plugin_host")});
    EXPECT_THAT(fixed.out, HasSubstr("plugin_host+0x"));
    EXPECT_THAT(fixed.out, Not(HasSubstr("libc.so")));
    for (const char* tracer : {"soft", "soft-pt"}) {
        EXPECT_EQ(cov({"--format", "edges", "--no-repeatable", "--tracer", tracer},
                      {test_program("plugin_host")})
                      .out,
                  fixed.out);
    }
}

}  // namespace
}  // namespace branchfuzz::testing
