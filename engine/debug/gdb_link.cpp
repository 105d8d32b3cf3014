#include "engine/debug/gdb_link.h"

#include <poll.h>

#include <array>
#include <condition_variable>
#include <numeric>

#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr char kInterruptByte = 3;

std::uint8_t sum_of(std::string_view text) {
    const ByteView bytes = as_bytes(text);
    return std::accumulate(bytes.begin(), bytes.end(), std::uint8_t{0});
}

}  // namespace

GdbPacketReader::Event GdbPacketReader::take(char byte) {
    if (byte == '$') {
        state_ = State::data;
        data_.clear();
        return Event::none;
    }
    switch (state_) {
        case State::between: return byte == '-' ? Event::resend : Event::none;
        case State::data:
            if (byte == '#') state_ = State::first_digit;
            if (byte != '#' && data_.size() <= kLargestGdbPacket) data_ += byte;
            return Event::none;
        case State::first_digit:
            state_ = State::second_digit;
            sum_ = hex_digit(byte) * 16;
            return Event::none;
        case State::second_digit: break;
    }
    state_ = State::between;
    const bool is_good = data_.size() <= kLargestGdbPacket && hex_digit(byte) >= 0 &&
                         sum_ + hex_digit(byte) == sum_of(data_);
    return is_good ? Event::packet : Event::bad_packet;
}

std::string framed(std::string_view data, char start) {
    std::string escaped;
    for (const char byte : data) {
        const bool is_special = std::string_view("$#}*").find(byte) != std::string_view::npos;
        escaped +=
            is_special ? std::string{'}', static_cast<char>(byte ^ 0x20)} : std::string{byte};
    }
    return fmt::format("{}{}#{:02x}", start, escaped, sum_of(escaped));
}

// gdb passes over a notification that it does not know, and starts its wait anew.
std::jthread GdbLink::keep_waiting() const {
    return std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock held(mutex);
        std::condition_variable_any wakeup;
        while (!wakeup.wait_for(held, stop, std::chrono::milliseconds(500),
                                [&] { return stop.stop_requested(); }))
            put(framed("Wait:", '%'));
    });
}

void GdbLink::put(std::string_view text) const {
    try {
        write_all(output_, as_bytes(text), "the link to gdb");
    } catch (const Error&) {
        // It has gone, as the next read shows.
        return;
    }
}

void GdbLink::read_some(int milliseconds) {
    pollfd wanted{input_, POLLIN, 0};
    if (is_closed_ || unread_.size() > kLargestGdbPacket || poll(&wanted, 1, milliseconds) <= 0)
        return;
    std::array<char, 4096> bytes;
    const ssize_t count = read(input_, bytes.data(), bytes.size());
    is_closed_ = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
    if (count > 0) unread_.append(bytes.data(), count);
}

std::optional<std::string> GdbLink::receive() {
    for (; !is_closed_ || !unread_.empty(); read_some(100)) {
        throw_if_interrupted();
        for (std::size_t taken = 0; taken < unread_.size();) {
            const GdbPacketReader::Event event = reader_.take(unread_[taken++]);
            if (event == GdbPacketReader::Event::resend) put(last_sent_);
            if (event == GdbPacketReader::Event::bad_packet) put("-");
            if (event != GdbPacketReader::Event::packet) continue;
            unread_.erase(0, taken);
            if (acknowledges_) put("+");
            return reader_.packet();
        }
        unread_.clear();
    }
    return std::nullopt;
}

void GdbLink::send(std::string_view data) {
    put(last_sent_ = framed(data));
}

bool GdbLink::wants_stop() {
    read_some(0);
    return std::erase(unread_, kInterruptByte) != 0 || is_closed_ || interrupt_requested();
}

}  // namespace branchfuzz
