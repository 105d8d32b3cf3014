/// When `cov` and `cmin` use earlier runs, and when they must not.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "tests/coverage/fixture.h"

namespace branchfuzz::testing {
namespace {

constexpr std::string_view kReuseNote = "using the earlier runs of ";

class SecondQuestion : public Coverage {
protected:
    SecondQuestion() { seed("1", "1"); }

    /// All such commands of a test share one cache.
    Words cached(const Words& options, const Words& target) {
        Words command = branchfuzz_command(options, target);
        command.insert(command.begin(), {"env", "XDG_CACHE_HOME=" + cache_.path().native()});
        return command;
    }

    Finished ask(Words options, const Words& target) {
        options.insert(options.begin(), {"cov", "-i", "in"});
        const Finished finished = run(cached(options, target), folder_.path());
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished;
    }

    /// The status that the looker exits with, and "again" if that is known from an earlier run.
    std::string seen(Words how, const Words& options = {}) {
        how.insert(how.begin(), looker_);
        const Finished finished = ask(options, how);
        constexpr std::string_view kStatus = "exited with status ";
        const std::size_t start = finished.out.find(kStatus) + kStatus.size();
        return finished.out.substr(start, finished.out.find('\n', start) - start) +
               (finished.err.find(kReuseNote) != std::string::npos ? " again" : "");
    }

    void expect_noticed(const Words& how, int before, const std::function<void()>& change,
                        int after, const Words& options = {}) {
        SCOPED_TRACE(fmt::format("{}", fmt::join(how, " ")));
        EXPECT_EQ(seen(how, options), fmt::format("{}", before));
        EXPECT_EQ(seen(how, options), fmt::format("{} again", before));
        change();
        EXPECT_EQ(seen(how, options), fmt::format("{}", after));
    }

    std::function<void()> writing(const std::string& name, const std::string& content) {
        return [=, this] { folder_.write(name, content); };
    }

    [[nodiscard]] std::vector<InputFile> entries() const { return list_inputs(cache_.path()); }

    TempFolder cache_;
    const std::string looker_ = test_program("looker");
};

std::string without_reuse_note(const std::string& errors) {
    std::string rest;
    for (const std::string& line : lines_of(errors))
        rest += line.starts_with(kReuseNote) ? "" : line + '\n';
    return rest;
}

TEST_F(SecondQuestion, OnAHarnessRunsNothing) {
    const Words harness{"--harness", test_program("libmutating_harness.so")};
    EXPECT_THAT(ask(harness, {}).err, Not(HasSubstr(kReuseNote)));
    EXPECT_THAT(ask(harness, {}).err, HasSubstr(kReuseNote));
}

TEST_F(SecondQuestion, HasTheSameReportAndWarnings) {
    seeds({"ab", "cde", "f", "h", "j"});
    seed("twin", "ab");
    const Words launched{"env", sample_};
    const Finished first = ask({"--format", "json"}, launched);
    EXPECT_THAT(first.err, Not(HasSubstr(kReuseNote)));
    EXPECT_THAT(first.err, HasSubstr("only launch"));
    EXPECT_THAT(first.err, HasSubstr("crashed with SIGSEGV"));
    EXPECT_THAT(first.err, HasSubstr("timed out"));

    const Finished second = ask({"--format", "json"}, launched);
    EXPECT_THAT(second.err, HasSubstr("using the earlier runs of 7 inputs"));
    EXPECT_EQ(second.out, first.out);
    EXPECT_EQ(without_reuse_note(second.err), first.err);
    EXPECT_THAT(ask({"--run-again"}, launched).err, Not(HasSubstr(kReuseNote)));
}

TEST_F(SecondQuestion, OfAnyKindIsAnsweredAsByNewRuns) {
    seeds({"ab", "abg", "cde", "f", "LOCKa"});
    folder_.write("other/i", "i");
    const auto minimise = [&](const std::string& output) {
        return Words{"cmin", "--buckets", "-i", "in", "-o", output};
    };
    run(cached(minimise("first"), {sample_}), folder_.path());
    EXPECT_THAT(run(cached(minimise("second"), {sample_}), folder_.path()).err,
                HasSubstr(kReuseNote));
    branchfuzz(minimise("fresh"));
    EXPECT_EQ(names_in("second"), names_in("fresh"));
    EXPECT_EQ(names_in("second.crashes"), Words{"f"});

    for (const Words& question : std::vector<Words>{{"--format", "edges"},
                                                    {"--format", "lcov"},
                                                    {"--format", "modoff"},
                                                    {"--reaches", "sample::after_fault"},
                                                    {"--reaches", "sample::treasure"},
                                                    {"--against", "other"}}) {
        const Finished kept = ask(question, {sample_});
        EXPECT_THAT(kept.err, HasSubstr("using the earlier runs of 6 inputs")) << question[1];
        EXPECT_EQ(kept.out, report(question)) << question[1];
    }
    EXPECT_THAT(run(cached({"cov", "-i", "other"}, {sample_}), folder_.path()).err,
                HasSubstr("using the earlier runs of 1 input;"));
}

TEST_F(SecondQuestion, RunsOnlyWhatACorpusHasGained) {
    seeds({"ab", "c"});
    const Words edges{"--format", "edges"};
    ask(edges, {sample_});
    seeds({"LOCKa", "d"});
    const Finished grown = ask(edges, {sample_});
    EXPECT_THAT(grown.err, HasSubstr("using the earlier runs of 3 inputs"));
    EXPECT_EQ(grown.out, report(edges));
    EXPECT_EQ(ask(edges, {sample_}).out, grown.out);

    // The name and the size stay.
    seed("c", "e");
    const Finished edited = ask(edges, {sample_});
    EXPECT_EQ(edited.out, report(edges));
    EXPECT_NE(edited.out, grown.out);
}

TEST_F(SecondQuestion, NoticesAFileHoweverItWasReached) {
    const std::string folder = folder_ / "settings";
    for (const Words& how :
         std::vector<Words>{{"read", folder + "/value"},
                            {"read", "settings/value"},
                            {"read", "/dev/shm/../.." + folder + "/value"},
                            {"enter", folder},
                            {"at", "settings"},
                            {"spawn", "sh", "-c", "exit $(cat $0)", folder + "/value"}}) {
        folder_.write("settings/value", "3");
        expect_noticed(how, 3, writing("settings/value", "4"), 4);
    }
    expect_noticed({"read", "value"}, 4, writing("settings/value", "5"), 5, {"--cwd", folder});
}

TEST_F(SecondQuestion, NoticesAFileThatKeepsItsSizeAndDate) {
    const std::string path = folder_.write("value", "3");
    const fs::file_time_type date = fs::last_write_time(path);
    const auto change = [&] {
        folder_.write("value", "4");
        fs::last_write_time(path, date);
    };
    expect_noticed({"read", path}, 3, change, 4);
}

TEST_F(SecondQuestion, NoticesWhatWasAbsentListedOrLinked) {
    expect_noticed({"access", folder_ / "a/b"}, 0, writing("a/b", "1"), 1);
    expect_noticed({"read", "later"}, 0, writing("later", "7"), 7);
    expect_noticed({"list", folder_ / "a"}, 3, writing("a/c", "2"), 4);

    const auto dating = [&](time_t date) {
        return [=, this] {
            const std::array<timespec, 2> dates{{{date, 0}, {date, 0}}};
            utimensat(AT_FDCWD, (folder_ / "a").c_str(), dates.data(), 0);
        };
    };
    dating(1011)();
    expect_noticed({"date", folder_ / "a"}, 11, dating(1012), 12);

    const std::string link = folder_ / "link";
    const auto linking = [&](const char* target) {
        return [=] {
            fs::remove(link);
            fs::create_symlink(target, link);
        };
    };
    linking("a/b")();
    expect_noticed({"read", link}, 1, linking("a/c"), 2);
    expect_noticed({"readlink", link}, 3, linking("./a/c"), 5);
}

TEST_F(SecondQuestion, NoticesAnotherProgramEarlierInThePath) {
    const auto installing = [&](const std::string& folder, const char* text) {
        return [=, this] { chmod(folder_.write(folder + "/tool", text).c_str(), S_IRWXU); };
    };
    installing("last", "#!/bin/sh\nexit 3")();
    const Words path{"--env", fmt::format("PATH={}:{}", folder_ / "first", folder_ / "last")};
    expect_noticed({"spawn", "tool"}, 3, installing("first", "#!/bin/sh\nexit 4"), 4, path);
}

TEST_F(SecondQuestion, NoticesTheProgramItsStandardInputAndItsOptions) {
    const std::string program = folder_ / "program";
    fs::copy_file(sample_, program);
    const auto is_reused = [&](const Words& options, const Words& arguments = {}) {
        Words target{program};
        target.insert(target.end(), arguments.begin(), arguments.end());
        return ask(options, target).err.find(kReuseNote) != std::string::npos;
    };
    EXPECT_FALSE(is_reused({}));
    folder_.write("saved beside the program", "");
    EXPECT_TRUE(is_reused({"-j", "1", "-o", "report"}));
    EXPECT_FALSE(is_reused({}, {"argument"}));
    for (const Words& options : std::vector<Words>{{"-t", "9000"},
                                                   {"--env", "A=1"},
                                                   {"--env", "A=2"},
                                                   {"--env", "BRANCHFUZZ_DATE=1500000000"},
                                                   {"--mode", "fork"},
                                                   {"--tracer", "soft-pt"},
                                                   {"--check-memory"}}) {
        EXPECT_FALSE(is_reused(options)) << options.back();
        EXPECT_TRUE(is_reused(options)) << options.back();
    }
    Words other_zone = cached({"cov", "-i", "in"}, {program});
    other_zone.insert(other_zone.begin() + 1, "TZ=Asia/Tokyo");
    EXPECT_THAT(run(other_zone, folder_.path()).err, Not(HasSubstr(kReuseNote)));
    fs::copy_file(test_program("sample_plain"), program, fs::copy_options::overwrite_existing);
    EXPECT_FALSE(is_reused({}));

    folder_.write("fixed", "0");
    folder_.write("value", "6");
    expect_noticed({"read", "value", "@@"}, 0, writing("fixed", "1"), 6, {"--stdin", "fixed"});
}

TEST_F(SecondQuestion, RunsAgainWhereRunsMayNotRepeatOrAreWanted) {
    folder_.write("settings/value", "3");
    for (const Words& options : std::vector<Words>{{"--stdout", "printed"},
                                                   {"--stderr", "printed"},
                                                   {"--allow-network"},
                                                   {"--allow-write", "settings"},
                                                   {"--no-sandbox"},
                                                   {"--no-repeatable"},
                                                   {"--threads", "real"}}) {
        EXPECT_EQ(seen({"at", "settings"}, options), "3") << options.front();
        EXPECT_THAT(entries(), ::testing::IsEmpty()) << options.front();
    }
    EXPECT_EQ(seen({"at", "settings"}), "3");
    EXPECT_EQ(seen({"at", "settings"}, {"--stdout", "printed"}), "3");

    // What lies behind a link that the program has made is not followed.
    EXPECT_EQ(seen({"link", folder_ / "settings"}), "3");
    folder_.write("settings/value", "4");
    EXPECT_EQ(seen({"link", folder_ / "settings"}), "4");
}

TEST_F(SecondQuestion, ACacheThatCannotBeUsedOnlyMeansNewRuns) {
    const Words how{"read", folder_.write("value", "3")};
    EXPECT_EQ(seen(how), "3");
    for (const InputFile& entry : entries()) {
        EXPECT_EQ(fs::status(entry.path).permissions() & ~fs::perms::owner_all, fs::perms::none);
        fs::resize_file(entry.path, entry.size / 2);
    }
    EXPECT_EQ(seen(how), "3");
    EXPECT_EQ(seen(how), "3 again");

    fs::permissions(cache_ / "branchfuzz/runs", fs::perms::all);
    EXPECT_EQ(seen(how), "3");
    fs::remove_all(cache_ / "branchfuzz");
    cache_.write("branchfuzz", "a file in the folder's place");
    EXPECT_EQ(seen(how), "3");
}

TEST_F(SecondQuestion, NothingIsKeptInTheCorpus) {
    Words command = cached({"cov", "-i", "in"}, {sample_});
    command[1] = "XDG_CACHE_HOME=" + folder_ / "in/cache";
    EXPECT_EQ(run(command, folder_.path()).status, 0);
    EXPECT_FALSE(fs::exists(folder_ / "in/cache"));
}

TEST_F(SecondQuestion, TwoCommandsAtOnceAgree) {
    seeds({"ab", "cde"});
    const Words command = cached({"cov", "-i", "in", "--format", "edges"}, {sample_});
    Process one(command, folder_.path());
    Process other(command, folder_.path());
    const std::string expected = report({"--format", "edges"});
    EXPECT_EQ(one.wait().out, expected);
    EXPECT_EQ(other.wait().out, expected);
    const Finished third = run(command, folder_.path());
    EXPECT_EQ(third.out, expected);
    EXPECT_THAT(third.err, HasSubstr(kReuseNote));
}

}  // namespace
}  // namespace branchfuzz::testing
