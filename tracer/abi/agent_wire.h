/// The bytes of the agent's protocol. A frame is a header and then a message's fields in order:
/// numbers are little-endian, and a string or a list follows its 32-bit length.
#pragma once

#include <cstring>
#include <optional>
#include <type_traits>

#include "tracer/abi/agent_protocol.h"

namespace branchfuzz::abi::agent {

struct FrameHeader {
    static constexpr std::uint32_t kLargestBody = 256 << 20;

    Type type{};
    std::uint32_t size = 0;
};

namespace wire {

template <typename T>
concept HasFields = requires(T& value) { value.fields(); };

/// Any bytes are a value of it.
template <typename T>
concept Plain =
    std::has_unique_object_representations_v<T> && !std::is_same_v<T, bool> && !HasFields<T>;

template <typename T>
void put(std::string& out, const T& value) {
    if constexpr (HasFields<T>) {
        // `fields` serves reading too, and so is not const.
        std::apply([&](const auto&... each) { (put(out, each), ...); },
                   const_cast<T&>(value).fields());
    } else if constexpr (std::is_same_v<T, bool>) {
        out.push_back(value ? 1 : 0);
    } else if constexpr (Plain<T>) {
        out.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (put(out, static_cast<std::uint32_t>(value.size()));
                         Plain<typename T::value_type>) {
        if (!value.empty())
            out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
        for (const auto& each : value) put(out, each);
    }
}

inline bool take_bytes(std::string_view& in, void* to, std::size_t size) {
    if (size > in.size()) return false;
    if (size != 0) std::memcpy(to, in.data(), size);
    in.remove_prefix(size);
    return true;
}

/// Allocates only for bytes that are there.
template <typename T>
bool take(std::string_view& in, T& value) {
    if constexpr (HasFields<T>) {
        return std::apply([&](auto&... each) { return (take(in, each) && ...); }, value.fields());
    } else if constexpr (std::is_same_v<T, bool>) {
        std::uint8_t byte = 0;
        const bool is_valid = take(in, byte) && byte <= 1;
        value = byte == 1;
        return is_valid;
    } else if constexpr (Plain<T>) {
        return take_bytes(in, &value, sizeof value);
    } else {
        std::uint32_t count = 0;
        if (!take(in, count)) return false;
        if constexpr (Plain<typename T::value_type>) {
            if (count > in.size() / sizeof value[0]) return false;
            value.resize(count);
            return take_bytes(in, value.data(), count * sizeof value[0]);
        } else {
            while (value.size() < count) {
                if (!take(in, value.emplace_back())) return false;
            }
            return true;
        }
    }
}

}  // namespace wire

template <typename Message>
void append_frame(std::string& out, const Message& message) {
    const std::size_t start = out.size();
    wire::put(out, FrameHeader{Message::kType});
    wire::put(out, message);
    const FrameHeader header{Message::kType,
                             static_cast<std::uint32_t>(out.size() - start - sizeof header)};
    std::memcpy(out.data() + start, &header, sizeof header);
}

/// A frame that has been received.
struct Frame {
    /// Nothing unless the frame is exactly one such message.
    template <typename Message>
    [[nodiscard]] std::optional<Message> as() const {
        std::string_view rest = body;
        Message message;
        if (type != Message::kType || !wire::take(rest, message) || !rest.empty())
            return std::nullopt;
        return message;
    }

    Type type{};
    std::string_view body;
};

}  // namespace branchfuzz::abi::agent
