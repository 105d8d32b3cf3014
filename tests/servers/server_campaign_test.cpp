/// --socket in each verb.
#include <fmt/ranges.h>

#include "tests/campaigns/fixture.h"
#include "tests/servers/styles.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::MatchesRegex;

class Servers : public CommandLine {
protected:
    Finished verb(const Words& options, const Words& target = {}) {
        return run(branchfuzz_command(options, target), folder_.path());
    }

    /// All that the bug needs and more, with the id of another session.
    void seed_near_the_bug() {
        seed("near", list_of({"COUNT\n", kLogin, "OPEN 0123456789abcdef\n", "ADD one\n", "COUNT\n",
                              "CLEAR\n", "ADD\n", "CLEAR\n", "LAST\n", "QUIT\n"}));
    }

    void expect_confirmed_and_shrunk() {
        ASSERT_EQ(saved("crashes").size(), 1);
        const Finished shrunk = verb({"tmin", "-i", saved("crashes")[0], "-o", "least"});
        ASSERT_EQ(shrunk.status, 0) << shrunk.err;
        const Words least = messages_in(read_file(folder_ / "least"));
        EXPECT_LE(least.size(), 5);
        EXPECT_THAT(fmt::format("{}", fmt::join(least, "")),
                    MatchesRegex("LOGIN guest guest\\s?OPEN \\w{16}\\s?ADD\\s?CLEAR\\s?LAST\\s?"));
        EXPECT_THAT(verb({"replay", "-i", saved("crashes")[0]}).out,
                    HasSubstr("10 of 10 runs of the untouched program"));
    }

    const Words notes_{build_path("harnesses/notes"), "2100"};
};

class ServerKinds : public Servers, public ::testing::WithParamInterface<ServerStyle> {};

TEST_P(ServerKinds, GiveUpTheBugBehindTheSessionId) {
    seed_near_the_bug();
    const Finished finished = fuzz({"--socket", GetParam().socket, "--env",
                                    "HOST=" + GetParam().host, "--stop-on-crash", "-E", "5000"},
                                   GetParam().command());
    EXPECT_THAT(finished.err,
                HasSubstr(GetParam().style == "signals" ? "in fork mode" : "in snapshot mode"));
    expect_confirmed_and_shrunk();
}

INSTANTIATE_TEST_SUITE_P(All, ServerKinds, ::testing::ValuesIn(kServerStyles), name_of_style);

TEST_F(Servers, AnIdIsSentBackWhereverItStandsInTheResponse) {
    seed_near_the_bug();
    fuzz({"--socket", "tcp:2100", "--stop-on-crash", "-E", "5000"},
         ServerStyle{"", "chatty"}.command());
    expect_confirmed_and_shrunk();
}

TEST_F(Servers, ADaemonThatFailsAfterItHasDetachedIsAnError) {
    seed("one", "QUIT\n");
    const Finished finished =
        fuzz({"--socket", "tcp:2100"}, ServerStyle{"", "failing-daemon"}.command());
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr("--allow-write"));
}

TEST_F(Servers, AlsoInGo) {
    ASSERT_EQ(run({"env", "GOCACHE=" + folder_ / "cache", "go", "build", "-ldflags=-s", "-o",
                   "server", source_path("tests/servers/programs/notes_server.go")},
                  folder_.path())
                  .status,
              0);
    seed_near_the_bug();
    fuzz({"--socket", "tcp:2100", "--stop-on-crash", "-E", "5000"}, {"./server", "tcp:2100"});
    expect_confirmed_and_shrunk();
}

TEST_F(Servers, GoFromACaptureToACrashAndItsConversation) {
    copy_seeds("notes");
    fuzz({"--socket", "tcp:2100", "--stop-on-crash", "-E", "1000000"}, notes_);
    expect_confirmed_and_shrunk();
    EXPECT_EQ(stat("stability"), 100);
    EXPECT_THAT(verb({"replay", "-i", "least", "--socket", "tcp:2100"}, notes_).out,
                AllOf(HasSubstr("< READY notes 1\\r\\n\n"), HasSubstr("1 > LOGIN"),
                      ContainsRegex("< OK session=[0-9a-f]{16}")));
    EXPECT_THAT(verb({"triage", "-i", "out"}).out, HasSubstr("null"));
}

TEST_F(Servers, WorkersShareThePortAndACampaignResumes) {
    copy_seeds("notes");
    verb({"fuzz", "-i", "in", "-o", "out", "-j", "2", "-E", "3000", "--socket", "tcp:2100"},
         notes_);
    EXPECT_GT(saved("queue").size(), 5);
    verb({"fuzz", "-i", "-", "-o", "out", "-E", "3000"});
    EXPECT_GE(stat("execs_done"), 6000);
    EXPECT_EQ(stat("stability"), 100);
}

TEST_F(Servers, AGrammarMakesMessages) {
    seed("one", list_of({"x\n"}));
    folder_.write("grammar.json", R"({"<start>": [["LOGIN guest guest\n"], ["QUIT\n"]]})");
    fuzz({"--socket", "tcp:2100", "--grammar", "grammar.json", "-E", "3000"}, notes_);
    Words messages;
    for (const fs::path& path : saved("queue"))
        std::ranges::copy(messages_in(read_file(path)), std::back_inserter(messages));
    EXPECT_THAT(messages, ::testing::Contains("LOGIN guest guest\n"));
}

TEST_F(Servers, CminWritesTheConversationsOfACapture) {
    copy_seeds("notes");
    fs::copy(folder_ / "in/session.pcap", folder_ / "in/again.pcap");
    EXPECT_EQ(cov({"--socket", "tcp:2100"}, notes_).status, 0);
    ASSERT_EQ(verb({"cmin", "-i", "in", "-o", "few", "--socket", "tcp:2100"}, notes_).status, 0);
    const std::vector<InputFile> kept = list_inputs(folder_ / "few");
    ASSERT_EQ(kept.size(), 1);
    EXPECT_THAT(messages_in(read_file(kept[0].path)), ::testing::Contains(kLogin));
}

TEST_F(Servers, AMissingOrWrongOptionIsNamedExactly) {
    seed("one", "QUIT\n");
    for (const ServerStyle& server : {ServerStyle{"", "epoll"},
                                      {"", "datagrams", "udp:53"},
                                      {"", "thread-pool", "unix:/tmp/notes.sock"}}) {
        EXPECT_THAT(fuzz({"-E", "1"}, server.command()).err,
                    HasSubstr("Add --socket " + server.socket));
        const Finished wrong = fuzz({"-E", "1", "--socket", "tcp:9"}, server.command());
        EXPECT_EQ(wrong.status, 2);
        EXPECT_THAT(wrong.err, HasSubstr("Give --socket " + server.socket));
    }
    EXPECT_THAT(fuzz({"--socket", "tcp:2100", "--allow-network"}, notes_).err,
                HasSubstr("no mutant leaves the machine"));
}

TEST_F(Servers, ADamagedCaptureIsSkippedUnlessItIsTheOnlySeed) {
    seed("cut.pcap", read_text(source_path("corpus/notes/session.pcap")).substr(0, 700));
    const Finished alone = fuzz({"--socket", "tcp:2100", "-E", "1"}, notes_);
    EXPECT_EQ(alone.status, 2);
    EXPECT_THAT(alone.err, HasSubstr("cut.pcap has no whole conversation with tcp:2100"));
    copy_seeds("notes");
    EXPECT_THAT(fuzz({"--socket", "tcp:2100", "-E", "1"}, notes_).err, HasSubstr("It is skipped"));
    EXPECT_THAT(saved("queue"), Not(::testing::IsEmpty()));
}

TEST_F(Servers, TheSampleOfFormatFourHasItsConversation) {
    EXPECT_THAT(verb({"replay", "--trace", source_path("tests/formats/crash-4.record")}).out,
                AllOf(HasSubstr("on message 5"), HasSubstr("1 > LOGIN guest guest")));
}

}  // namespace
}  // namespace branchfuzz::testing
