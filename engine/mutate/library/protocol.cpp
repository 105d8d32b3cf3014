#include "engine/mutate/library/protocol.h"

#include <sys/socket.h>

#include <array>

namespace branchfuzz::mutator_protocol {
namespace {

bool receive_all(int socket, void* to, std::size_t size) {
    return size == 0 || recv(socket, to, size, MSG_WAITALL) == static_cast<long>(size);
}

}  // namespace

// Four words, a word for the size of each part, and the parts.
bool send_message(int socket, const Message& message) {
    std::vector<std::uint32_t> words{static_cast<std::uint32_t>(message.call), message.number,
                                     message.largest,
                                     static_cast<std::uint32_t>(message.parts.size())};
    for (const Bytes& part : message.parts) words.push_back(part.size());
    const auto* const head = reinterpret_cast<const std::uint8_t*>(words.data());
    Bytes all(head, head + std::span(words).size_bytes());
    for (const Bytes& part : message.parts) all.insert(all.end(), part.begin(), part.end());
    return send(socket, all.data(), all.size(), MSG_NOSIGNAL) == std::ssize(all);
}

std::optional<Message> receive_message(int socket, std::size_t largest) {
    std::array<std::uint32_t, 4> head{};
    if (!receive_all(socket, head.data(), sizeof head) || head[3] > kMostParts) return std::nullopt;
    std::vector<std::uint32_t> sizes(head[3]);
    if (!receive_all(socket, sizes.data(), std::span(sizes).size_bytes())) return std::nullopt;
    Message message{static_cast<Call>(head[0]), head[1], {}, head[2]};
    for (const std::uint32_t size : sizes) {
        if (size > largest || !receive_all(socket, message.parts.emplace_back(size).data(), size))
            return std::nullopt;
    }
    return message;
}

}  // namespace branchfuzz::mutator_protocol
