#include <elf.h>
#include <sys/stat.h>

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

class BadInput : public CommandLine {
protected:
    BadInput() { seed("a", "fine"); }

    static void expect_error(const Finished& finished, const std::string& cause) {
        EXPECT_EQ(finished.status, 2);
        const std::size_t error = finished.err.find("error: ");
        ASSERT_NE(error, std::string::npos) << finished.err;
        EXPECT_EQ(error, finished.err.rfind("error: ")) << finished.err;
        EXPECT_THAT(finished.err.substr(error), HasSubstr(cause));
    }

    void expect_program_refused(const std::string& content, const std::string& cause,
                                mode_t mode = 0755) {
        chmod(folder_.write("program", content).c_str(), mode);
        expect_error(fuzz({}, {"./program"}), cause);
        EXPECT_FALSE(fs::exists(folder_ / "out"));
    }

    std::string program_ = read_text(puppet_);
};

TEST_F(BadInput, MissingProgram) {
    expect_error(fuzz({}, {"./absent"}), "No such file");
    expect_error(fuzz({}, {"no-such-program"}), "no program named no-such-program in PATH");
    expect_error(fuzz({}, {}), "no program is named");
}

TEST_F(BadInput, ProgramThatIsNotExecutable) {
    expect_program_refused(program_, "is not executable", 0644);
}

TEST_F(BadInput, TruncatedProgram) {
    expect_program_refused(program_.substr(0, 40), "is cut short");
    expect_program_refused(program_.substr(0, program_.size() / 2), "is cut short");
}

TEST_F(BadInput, ProgramForAnotherMachine) {
    program_[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
    expect_program_refused(program_, "is built for AARCH64");
    program_[offsetof(Elf64_Ehdr, e_machine)] = EM_386;
    expect_program_refused(program_, "is a 32-bit program");
    expect_program_refused("MZ and so on", "is not an ELF file");
}

TEST_F(BadInput, ScriptWithNoInterpreter) {
    expect_program_refused("#!/bin/sh\r\n", "/bin/sh\\x0d, the interpreter of");
}

TEST_F(BadInput, ProgramThatLacksALibrary) {
    fs::copy(test_program("input_read_before_fork_point"), folder_ / "program");
    expect_error(fuzz({}, {"./program"}), "libearly_reader.so: cannot open");
    fs::create_directory(folder_ / "libs");
    fs::copy(test_program("libearly_reader.so"), folder_ / "libs");
    EXPECT_EQ(fuzz({"--env", "LD_LIBRARY_PATH=libs", "-E", "0"}, {"./program"}).status, 0);
}

TEST_F(BadInput, SeedsThatCannotBeRead) {
    expect_error(fuzz({"-i", "absent"}, {puppet_}), "cannot read inputs from absent");
}

TEST_F(BadInput, FoldersWithoutPermission) {
    if (geteuid() == 0) GTEST_SKIP() << "root may read and write any folder";
    fs::create_directory(folder_ / "locked");
    chmod((folder_ / "locked").c_str(), 0);
    expect_error(fuzz({"-i", "locked"}, {puppet_}),
                 "cannot read inputs from locked: Permission denied");
    expect_error(fuzz({"-o", "locked"}, {puppet_}), "Permission denied");
    chmod((folder_ / "locked").c_str(), 0700);
}

TEST_F(BadInput, OutputThatCannotBeWritten) {
    expect_error(fuzz({"-o", "in/a"}, {puppet_}), "cannot create the output folder in/a");
}

TEST_F(BadInput, OutputThatIsInUse) {
    const Process first(fuzz_command({}, {puppet_}), folder_.path());
    ASSERT_TRUE(eventually([&] { return fs::exists(folder_ / "out/default/campaign.json"); }));
    expect_error(fuzz({}, {puppet_}), "another fuzzer is writing");
}

TEST_F(BadInput, MistypedWordsGetASuggestion) {
    expect_error(run(branchfuzz_command({"fuz"})), "Did you mean fuzz?");
    expect_error(run(branchfuzz_command({"traige"})), "Did you mean triage?");
    expect_error(fuzz({"--stop-on-crahs"}, {puppet_}), "Did you mean --stop-on-crash?");
    expect_error(fuzz({"--dict=words"}, {puppet_}), "Did you mean --dictionary?");
    expect_error(cov({"--format", "htlm"}, {puppet_}), "Did you mean html?");
    EXPECT_THAT(run(branchfuzz_command({"xyzzy"})).err, Not(HasSubstr("Did you mean")));
}

TEST_F(BadInput, InstancesAndForeignFolders) {
    for (const char* name : {"../up", "a b", "queue", "thirty-three-letters-are-too-many"})
        expect_error(fuzz({"-S", name}, {puppet_}), "cannot name an instance");
    expect_error(fuzz({"-M", "a", "-S", "b"}, {puppet_}), "both -M and -S");
    expect_error(fuzz({"-F", "in/a"}, {puppet_}), "-F takes a folder");
    expect_error(run(branchfuzz_command({"status", "in"}), folder_.path()), "in holds no campaign");
    EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(BadInput, CampaignFromALaterVersion) {
    folder_.write("out/default/campaign.json", R"({"format": 3})");
    expect_error(fuzz({}, {puppet_}), "Use a later branchfuzz");
    EXPECT_FALSE(fs::exists(folder_ / "out/default/queue"));
}

TEST_F(BadInput, ModuleThatMatchesNothing) {
    expect_error(fuzz({"--module", "puppet", "--module", "libpng"}, {puppet_}),
                 "--module libpng matches nothing");
    expect_error(cov({"--module", "libpng"}, {puppet_}), "--module libpng matches nothing");
}

TEST_F(BadInput, TargetThatNeverReadsItsInput) {
    expect_error(fuzz({}, {"true"}), "put @@ where the name goes");
    expect_error(fuzz({}, {"true", "@@"}), "never opened its input");
    expect_error(fuzz({"-t", "100"}, {"sleep", "infinity"}), "It timed out");
    const Finished report = cov({}, {"true"});
    EXPECT_EQ(report.status, 0);
    EXPECT_THAT(report.err, HasSubstr("warning: /"));
}

TEST_F(BadInput, TargetThatAlwaysCrashes) {
    expect_error(fuzz({}, {"sh", "-c", "read line; kill -SEGV $$"}), "nothing to fuzz from");
    EXPECT_EQ(saved("crashes").size(), 1);
}

TEST_F(BadInput, TargetThatCannotBeTranslated) {
    expect_error(fuzz({}, {test_program("use_of_gs_is_refused")}), "GS segment");
    program_[EI_CLASS] = ELFCLASS32;
    chmod(folder_.write("old", program_).c_str(), 0755);
    expect_error(cov({}, {"env", "./old"}), "./old is a 32-bit program");
}

TEST_F(BadInput, Options) {
    expect_error(fuzz({"--tracer", "qemu"}, {puppet_}), "no tracer named 'qemu'");
    expect_error(fuzz({"-t", "1s"}, {puppet_}), "milliseconds");
    expect_error(fuzz({"--typo"}, {puppet_}), "--typo is not an option");
    expect_error(fuzz({"readelf"}, {}), "put -- before it");
    expect_error(fuzz({"-x", "absent"}, {puppet_}), "cannot read absent");
    expect_error(fuzz({"--cwd", "absent"}, {puppet_}), "Give --cwd a folder that exists");
}

TEST_F(BadInput, NamesStayText) {
    const std::string name = "a \x1b[2J\n$(b),\"c";
    seed(name, "crash");
    fs::copy(puppet_, folder_ / name);
    const Finished finished = fuzz({"-E", "0"}, {"./" + name});
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.err, Not(HasSubstr("\x1b")));
    EXPECT_EQ(read_text(folder_ / "out/default/fuzzer_stats").find_first_of("$\"\x1b"),
              std::string::npos);
    EXPECT_THAT(saved("crashes").at(0).filename(), HasSubstr("orig:a___2J___b___c,"));

    const Finished report =
        run(branchfuzz_command({"cov", "-i", "out", "--format", "edges"}), folder_.path());
    EXPECT_THAT(report.out, ::testing::MatchesRegex("([^ \n\x1b]+ [^ \n\x1b]+ [0-9]+\n)+"))
        << report.err;
}

}  // namespace
}  // namespace branchfuzz::testing
