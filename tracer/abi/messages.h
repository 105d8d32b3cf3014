/// The input of a server: each message after its length in four bytes, little-endian. That is
/// AFLNet's replayable form. Bytes that do not parse so to their end are one message.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace branchfuzz::abi {

using MessageLength = std::uint32_t;

class Messages {
public:
    using Bytes = std::span<const std::uint8_t>;

    explicit Messages(Bytes input) : input_(input) {
        std::size_t at = 0;
        for (; at + sizeof(MessageLength) <= input.size(); at = after(at)) ++count_;
        is_framed_ = at == input.size();
    }

    [[nodiscard]] bool is_framed() const { return is_framed_; }
    [[nodiscard]] std::size_t count() const { return is_framed_ ? count_ : 1; }
    /// A position is 0 for the first message, and `end()` after the last.
    [[nodiscard]] std::size_t end() const { return input_.size(); }
    [[nodiscard]] std::size_t after(std::size_t position) const {
        if (!is_framed_) return end();
        MessageLength length = 0;
        std::memcpy(&length, &input_[position], sizeof length);
        return position + sizeof length + length;
    }
    [[nodiscard]] Bytes at(std::size_t position) const {
        return input_.first(after(position))
            .subspan(position + (is_framed_ ? sizeof(MessageLength) : 0));
    }

private:
    Bytes input_;
    std::size_t count_ = 0;
    bool is_framed_ = true;
};

}  // namespace branchfuzz::abi
