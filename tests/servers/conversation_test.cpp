/// What a traced server says, against what a real client hears from the untouched one.
#include <unistd.h>

#include <csignal>
#include <regex>
#include <thread>

#include "tests/servers/styles.h"
#include "tests/support/tracing.h"
#include "tracer/base/descendants.h"
#include "tracer/process/conversations.h"

namespace branchfuzz::testing {
namespace {

class Talk {
public:
    Talk(const ServerStyle& server, LocalSource source, Mode mode = Mode::automatic) {
        TargetSpec spec = spec_for(server.command(), mode);
        spec.environment.push_back("HOST=" + server.host);
        spec.feed = &Feed::socket();
        spec.endpoint = parse_endpoint(server.socket);
        spec.endpoint = survey_endpoint(spec);
        tracer = make_local_tracer(source, spec, modules_);
    }

    /// Both sides in order, without session ids, and however the responses were cut.
    std::string transcript(const std::string& input) {
        std::string text;
        for (const Utterance& each : recorder.run(*tracer, input).outcome.conversation)
            text += (each.is_ours && !each.is_close ? "> " : "") + std::string(as_text(each.bytes));
        EXPECT_EQ(recorder.outcome.kind, Outcome::Kind::exited);
        return std::regex_replace(text, std::regex("=[0-9a-f]{16}"), "=ID");
    }

private:
    ModuleSet modules_;

public:
    std::unique_ptr<Tracer> tracer;
    Recorder recorder{modules_, false};
};

class Conversations : public ::testing::TestWithParam<ServerStyle> {};

TEST_P(Conversations, AreThoseOfARealPeerAndRepeat) {
    const std::string input = list_of({"COUNT\r\n", kLogin, "COUNT\r\n"});
    const std::string real = Talk(GetParam(), LocalSource::native).transcript(input);
    EXPECT_THAT(real, ::testing::EndsWith("> COUNT\r\nNO login\r\n> " + kLogin +
                                          "OK session=ID\r\n> COUNT\r\nNO open notebook\r\n"));
    Talk traced(GetParam(), LocalSource::soft);
    EXPECT_EQ(traced.transcript(input), real);
    EXPECT_EQ(traced.transcript(input), real);
    const EdgeMap edges = traced.recorder.edges;
    traced.transcript(list_of({kLogin, "QUIT\r\n"}));
    EXPECT_EQ(traced.transcript(input), real);
    EXPECT_EQ(differences(traced.recorder.edges, edges), "");
}

INSTANTIATE_TEST_SUITE_P(Servers, Conversations, ::testing::ValuesIn(kServerStyles), name_of_style);

TEST(Sockets, AreWaitedOnUntilTheServerHasStarted) {
    for (const char* socket : {"tcp:2100", "udp:2100"}) {
        for (const LocalSource source : {LocalSource::native, LocalSource::soft}) {
            EXPECT_THAT(Talk({"", "late", socket}, source).transcript(list_of({kLogin, "A\n"})),
                        ::testing::EndsWith("OK session=ID\r\n> A\nNO open notebook\r\n"));
        }
    }
}

// On a busy machine, the end of a daemon's first process may be noticed only after the snapshot.
TEST(Sockets, StayOpenWhenAFirstProcessEndsAfterTheSnapshot) {
    Talk talk({"", "process-pool"}, LocalSource::soft);
    const std::string input = list_of({kLogin, "COUNT\r\n"});
    const std::string before = talk.transcript(input);
    // This process, the warden, the gatekeeper, and the target's first.
    const std::vector<pid_t> family = with_descendants({getpid()});
    const pid_t first = family.at(3);
    ASSERT_EQ(kill(first, SIGKILL), 0);
    while (kill(first, 0) == 0) std::this_thread::yield();
    EXPECT_EQ(talk.transcript(input), before);
    EXPECT_EQ(with_descendants({getpid()}).at(2), family[2]);
}

TEST(Sockets, SayOfThemselvesWhatRealOnesDo) {
    const ServerStyle server{"", "facts"};
    const std::string input = list_of({"FACTS\n", "FILE\n", "FACTS\n"});
    Talk native(server, LocalSource::native);
    Talk traced(server, LocalSource::soft);
    const auto facts_from = [&](Talk& talk) {
        std::string text = talk.transcript(input);
        std::erase(text, '\0');
        std::size_t size = 0;
        for (const Utterance& each : talk.recorder.outcome.conversation) size += each.size;
        return std::pair(text.substr(0, text.find("FILE")), size);
    };
    const auto real = facts_from(native);
    EXPECT_THAT(real.first, ::testing::HasSubstr("+OK 16:2100 127.0.0.1:"));
    EXPECT_GT(real.second, 1 << 20);
    EXPECT_EQ(facts_from(traced), real);
}

TEST(Sockets, TakeRawBytesAsOneMessageInEveryMode) {
    for (const Mode mode : {Mode::snapshot, Mode::fork, Mode::exec}) {
        Talk talk({"", "thread-each"}, LocalSource::soft, mode);
        for (int run = 0; run < 2; ++run) {
            EXPECT_EQ(talk.transcript("COUNT\nLAST\n"),
                      "READY notes 1\r\n> COUNT\nLAST\nNO login\r\nNO login\r\n");
        }
        EXPECT_EQ(talk.tracer->describe().mode, mode);
    }
}

TEST(SecondSnapshot, ServesRunsThatShareAPrefixAndChangesNothing) {
    Talk talk({"", "slow-login"}, LocalSource::soft);
    const std::string shared = list_of({kLogin, "COUNT\r\n"});
    const std::string other = list_of({"LAST\r\n"});
    const std::string other_text = talk.transcript(other);
    const std::string text = talk.transcript(shared);
    const EdgeMap edges = talk.recorder.edges;
    for (int i = 0; i < 64; ++i) talk.transcript(list_of({kLogin, fmt::format("ADD {}\n", i)}));
    EXPECT_EQ(talk.transcript(shared), text);
    EXPECT_EQ(differences(talk.recorder.edges, edges), "");
    EXPECT_GT(talk.tracer->describe().nested_runs, 32);
    EXPECT_EQ(talk.transcript(other), other_text);
}

}  // namespace
}  // namespace branchfuzz::testing
