/// The framing of gdb's remote protocol: `$DATA#SUM`, which the other side acknowledges until it is
/// told not to.
#pragma once

#include <optional>
#include <string>
#include <thread>

namespace branchfuzz {

constexpr std::size_t kLargestGdbPacket = 0x4000;

/// Takes what gdb sends, a byte at a time.
class GdbPacketReader {
public:
    enum class Event : std::uint8_t {
        none,
        packet,
        /// Its sum is wrong, or it is over kLargestGdbPacket.
        bad_packet,
        /// gdb wants our last one again.
        resend,
    };

    Event take(char byte);
    /// Valid after Event::packet, until the next byte.
    [[nodiscard]] const std::string& packet() const { return data_; }

private:
    enum class State : std::uint8_t { between, data, first_digit, second_digit };

    State state_ = State::between;
    std::string data_;
    int sum_ = 0;
};

/// `data` may be any bytes.
std::string framed(std::string_view data, char start = '$');

class GdbLink {
public:
    GdbLink(int input, int output) : input_(input), output_(output) {}

    /// gdb gives up on a stub that is silent for seconds. It does not while this thread lives.
    [[nodiscard]] std::jthread keep_waiting() const;
    /// Nothing once gdb has gone. Throws Interrupted.
    std::optional<std::string> receive();
    void send(std::string_view data);
    void stop_acknowledging() { acknowledges_ = false; }
    /// Whether gdb has asked for a stop, or has gone. It does not wait.
    bool wants_stop();

private:
    void read_some(int milliseconds);
    void put(std::string_view text) const;

    int input_;
    int output_;
    bool acknowledges_ = true;
    bool is_closed_ = false;
    std::string unread_;
    std::string last_sent_;
    GdbPacketReader reader_;
};

}  // namespace branchfuzz
