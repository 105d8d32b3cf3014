#include "tracer/runtime/journal/input_origins.h"

#include <cstring>

#include "tracer/abi/messages.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime::journal {
namespace {

bool only_peeks(const Call& call) {
    return (call.number == SYS_recvfrom && (call.args[3] & MSG_PEEK) != 0) ||
           (call.number == SYS_recvmsg && (call.args[2] & MSG_PEEK) != 0);
}

/// Where in a file the `size` bytes were that a call has just moved; nothing if it is no file.
std::optional<std::uint64_t> file_offset_of(const Call& call, std::uint64_t size) {
    if (call.kernel.descriptors().examine(call.fd()).kind != Descriptor::Kind::file)
        return std::nullopt;
    constexpr std::array<long, 6> kAtOffset{SYS_pread64,  SYS_preadv,  SYS_preadv2,
                                            SYS_pwrite64, SYS_pwritev, SYS_pwritev2};
    if (std::ranges::count(kAtOffset, call.number) != 0 && call.args[3] != UINT64_MAX)
        return call.args[3];
    return sys(SYS_lseek, call.fd(), 0, SEEK_CUR) - size;
}

/// Another process may have passed the input on. `expected` is where the bytes would then be in it.
Address find_in_input(const Call& call, Range bytes, std::uint64_t expected) {
    constexpr std::size_t kLeastTelling = 8;
    const std::span<const std::uint8_t> input = serve::Server::input_of(call.kernel.channel());
    const auto* const first = reinterpret_cast<const void*>(bytes.start);
    if (expected <= input.size() && bytes.size() <= input.size() - expected &&
        std::memcmp(input.data() + expected, first, bytes.size()) == 0)
        return abi::kInputAddress + expected;
    const void* const found = bytes.size() >= kLeastTelling
                                  ? memmem(input.data(), input.size(), first, bytes.size())
                                  : nullptr;
    return found != nullptr ? abi::kInputAddress + abi::to_word(found) - abi::to_word(input.data())
                            : 0;
}

bool has_old_file(const Call& call) {
    struct stat file{};
    return sys(SYS_fstat, call.fd(), &file) == 0 &&
           is_older_than_target(file, call.kernel.channel().settings);
}

}  // namespace

void InputOrigins::clear() {
    message_ = message_used_ = 0;
    streams_.clear();
}

Address InputOrigins::of_file(const Call& call, int fd, std::uint64_t offset) {
    const abi::Settings& settings = call.kernel.channel().settings;
    struct stat input{};
    const bool is_input = !settings.function.has_data() &&
                          sys(SYS_stat, settings.input_path.c_str(), &input) == 0 &&
                          call.kernel.descriptors().examine(fd).identity == FileIdentity::of(input);
    return is_input ? abi::kInputAddress + offset : 0;
}

InputOrigins::Stream* InputOrigins::stream_of(const FileIdentity& identity) {
    Stream* const known =
        streams_.find([&](const Stream& each) { return each.identity == identity; });
    return known != nullptr || streams_.is_full() ? known : &streams_.add({identity});
}

Address InputOrigins::address_of(const Stream& stream, std::uint64_t offset) const {
    return abi::kInputAddress + ((&stream - streams_.begin() + 1) * abi::kStreamSize) + offset;
}

/// No read has bytes of two messages, since each is sent only when the last has been read.
std::uint64_t InputOrigins::next_of_messages(const Call& call, std::uint64_t size) {
    const std::span<const std::uint8_t> input = serve::Server::input_of(call.kernel.channel());
    const abi::Messages messages(input);
    while (message_ < messages.end() && message_used_ >= messages.at(message_).size()) {
        message_ = messages.after(message_);
        message_used_ = 0;
    }
    if (message_ >= messages.end()) return messages.end();
    const std::uint64_t offset = messages.at(message_).data() - input.data() + message_used_;
    if (!only_peeks(call))
        message_used_ += call.kernel.run().connection.is_stream() ? size : input.size();
    return offset;
}

Address InputOrigins::of_read(const Call& call, Range start, std::uint64_t size) {
    if (call.kernel.run().connection.is_on(call.kernel, call.fd()))
        return find_in_input(call, start, next_of_messages(call, size));
    const std::optional<std::uint64_t> in_file = file_offset_of(call, size);
    Stream* const stream = stream_of(call.kernel.descriptors().examine(call.fd()).identity);
    if (stream == nullptr) return 0;
    const std::uint64_t offset = in_file.value_or(stream->read);
    if (!only_peeks(call)) stream->read += size;
    if (const Address input = in_file ? of_file(call, call.fd(), offset) : 0) return input;
    if (offset < stream->written) return address_of(*stream, offset);
    return in_file && has_old_file(call) ? 0 : find_in_input(call, start, offset);
}

Address InputOrigins::of_write(const Call& call, std::uint64_t size) {
    const Descriptor descriptor = call.kernel.descriptors().examine(call.fd());
    if (descriptor.kind != Descriptor::Kind::file && descriptor.kind != Descriptor::Kind::pipe)
        return 0;
    Stream* const stream = stream_of(descriptor.identity);
    if (stream == nullptr) return 0;
    const std::uint64_t offset = file_offset_of(call, size).value_or(stream->written);
    stream->written = std::max(stream->written, offset + size);
    return address_of(*stream, offset);
}

}  // namespace branchfuzz::runtime::journal
