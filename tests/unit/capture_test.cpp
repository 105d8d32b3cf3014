/// Captures, lists of messages and the values of --socket.
#include "engine/capture/capture.h"

#include <fmt/ranges.h>
#include <pcap/dlt.h>

#include "tests/support/messages.h"
#include "tests/support/property.h"
#include "tracer/abi/messages.h"
#include "tracer/process/conversations.h"

namespace branchfuzz::testing {
namespace {

using capture::Packet;
using ::testing::ElementsAre;

const capture::Filter kNotesPort{.port = 2100};
const fs::path kSession = source_path("corpus/notes/session.pcap");

/// A TCP connection whose sequence numbers wrap.
class CapturedStream {
public:
    CapturedStream() { send(-1, "", Packet::syn); }

    void send(int offset, std::string_view text, std::uint8_t flags = Packet::push) {
        flows_.add({client_, server_, true, static_cast<std::uint32_t>(offset - 4), flags,
                    as_bytes(text)});
    }
    void answer(std::string_view text) {
        flows_.add({server_, client_, true, 0, Packet::push, as_bytes(text)});
    }
    [[nodiscard]] capture::Conversations finish(bool is_cut = false) const {
        return flows_.finish(is_cut);
    }

private:
    capture::Host client_{.port = 40000};
    capture::Host server_{.port = 2100};
    capture::Flows flows_{kNotesPort};
};

TEST(Captures, AMessageEndsAtAPushOrAnAnswer) {
    CapturedStream stream;
    stream.send(0, "on", 0);
    stream.send(2, "e");
    stream.send(3, "two", 0);
    stream.answer("yes");
    stream.send(6, "three", 0);
    EXPECT_THAT(messages_in(stream.finish().whole.at(0)), ElementsAre("one", "two", "three"));
    EXPECT_EQ(stream.finish(true).incomplete, 1);
    stream.send(12, "after a gap");
    EXPECT_TRUE(stream.finish().whole.empty());
}

RC_GTEST_PROP(Captures, SegmentsInAnyOrderAndOverlapGiveTheStream, ()) {
    const std::string text = "the quick brown fox jumps over the lazy dog";
    CapturedStream stream;
    std::vector<bool> is_sent(text.size());
    for (int count = any_between(1, 40); count > 0; --count) {
        const int start = any_between<int>(0, static_cast<int>(text.size()) - 1);
        const std::string part = text.substr(start, any_between(1, 20));
        std::fill_n(is_sent.begin() + start, part.size(), true);
        stream.send(start, part);
    }
    stream.send(static_cast<int>(text.size()), "", Packet::fin);
    const capture::Conversations found = stream.finish();
    RC_ASSERT(found.whole.empty() == (std::ranges::count(is_sent, false) != 0));
    for (const Bytes& each : found.whole)
        RC_ASSERT(fmt::format("{}", fmt::join(messages_in(each), "")) == text);
}

TEST(Captures, FramesOfEachLinkAndIpVersionAreRead) {
    using namespace std::string_literals;
    const std::string udp = "\x9c\x40\x08\x34\x00\x0a\x00\x00hi"s;
    const std::string v4 = "\x45\0\0\x1e\0\0\0\0\x40\x11"s + std::string(10, 0) + udp;
    const std::string hop_by_hop = "\x11"s + std::string(7, 0);
    const std::string v6 = "\x60\0\0\0\0\x12\0\x40"s + std::string(32, 0) + hop_by_hop + udp;
    for (const auto& [link, frame] : std::vector<std::pair<int, std::string>>{
             {DLT_EN10MB, std::string(12, 0) + "\x08\0"s + v4 + "padding"},
             {DLT_EN10MB, std::string(12, 0) + "\x81\0\0\x01\x86\xdd"s + v6},
             {DLT_LINUX_SLL, std::string(14, 0) + "\x08\0"s + v4},
             {DLT_LINUX_SLL2, "\x86\xdd"s + std::string(18, 0) + v6},
             {DLT_NULL, "\2\0\0\0"s + v4},
             {DLT_RAW, v6}}) {
        const Packet packet = capture::parse_packet(link, as_bytes(frame)).value_or(Packet{});
        EXPECT_EQ(as_text(packet.payload), "hi") << link;
        EXPECT_EQ(packet.to.port, 2100);
        EXPECT_FALSE(packet.is_cut);
    }
    EXPECT_TRUE(capture::parse_packet(DLT_RAW, as_bytes(v4).first(29)).value_or(Packet{}).is_cut);
}

std::string as_pcapng(std::string_view pcap) {
    const auto number = [](std::size_t value) {
        return list_of({std::string(value, 0)}).substr(0, 4);
    };
    const auto block = [&](const std::string& type, std::string body) {
        body.resize((body.size() + 3) / 4 * 4);
        return type + number(body.size() + 12) + body + number(body.size() + 12);
    };
    std::string file = block("\n\r\r\n", "\x4d\x3c\x2b\x1a" + number(1) + std::string(8, '\xff')) +
                       block(number(1), std::string(pcap.substr(20, 4)) + number(0));
    for (pcap.remove_prefix(24); !pcap.empty();) {
        const std::size_t size = 16 + Encoding{4}.load(as_bytes(pcap.substr(8)).data());
        file += block(number(6), number(0) + std::string(pcap.substr(0, size)));
        pcap.remove_prefix(size);
    }
    return file;
}

TEST(Captures, PcapngAndGzipGiveWhatTcpdumpsFileDoes) {
    const std::vector<Bytes> plain = capture::read_conversations(kSession, kNotesPort);
    EXPECT_EQ(messages_in(plain.at(0)).at(0), "LOGIN guest guest\r\n");
    const TempFolder folder;
    for (const std::string& content :
         {as_pcapng(read_text(kSession)), run({"gzip", "-c", kSession}).out}) {
        const fs::path path = folder.write("capture", content);
        EXPECT_TRUE(capture::is_capture(path));
        EXPECT_EQ(capture::read_conversations(path, kNotesPort), plain);
    }
    EXPECT_EQ(messages_in(capture::read_conversations(kSession, {true, 2100, true}).at(0)).at(0),
              "READY notes 1\r\n");
    EXPECT_THAT([] { capture::read_conversations(kSession, {.port = 80}); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("it has data for tcp:2100")));
}

RC_GTEST_PROP(Captures, DamagedOnesGiveListsOrAnErrorThatNamesThem, ()) {
    const TempFolder folder;
    const fs::path path = folder.write("bad.pcap", as_text(damaged(read_file(kSession))));
    ::testing::internal::CaptureStderr();
    std::vector<Bytes> inputs;
    std::string error;
    try {
        inputs = capture::read_conversations(path, kNotesPort);
    } catch (const Error& thrown) {
        error = thrown.what();
    }
    ::testing::internal::GetCapturedStderr();
    RC_ASSERT(inputs.empty() == (error.find("bad.pcap") != std::string::npos));
    for (const Bytes& each : inputs) RC_ASSERT(abi::Messages(each).is_framed());
}

RC_GTEST_PROP(MessageLists, ComeApartAndTogether, (const Words& messages)) {
    const std::string input = list_of(messages);
    RC_ASSERT(messages_in(as_bytes(input)) == messages);
    RC_ASSERT(std::string(as_text(join_messages(split_messages(as_bytes(input))).data)) == input);
    const std::string raw = input + "x";
    RC_ASSERT(messages_in(as_bytes(raw)) == Words{raw});
}

TEST(Endpoints, AreReadAsTheyAreWritten) {
    for (const char* good : {"tcp:1", "udp:65535", "unix:/run/a:b", "unix:@name"})
        EXPECT_EQ(describe(parse_endpoint(good)), good);
    for (const std::string& bad : Words{"", "80", "tcp:", "tcp:0", "tcp:65536", "tcp:-1", "tcp:8x",
                                        "tcp://host/80", "unix:", "unix:" + std::string(200, 'a')})
        EXPECT_THROW(parse_endpoint(bad), Error) << bad;
}

}  // namespace
}  // namespace branchfuzz::testing
