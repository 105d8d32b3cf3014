#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Writes text to a descriptor, without the heap.
class TextWriter {
public:
    explicit TextWriter(int fd) : fd_(fd) {}
    TextWriter(const TextWriter&) = delete;
    TextWriter& operator=(const TextWriter&) = delete;
    ~TextWriter() { flush(); }

    TextWriter& operator<<(std::string_view text) {
        if (buffer_.view().size() + text.size() >= kCapacity) flush();
        buffer_.append(text);
        return *this;
    }
    TextWriter& operator<<(std::uint64_t number) { return *this << serve::Digits(number).view(); }
    /// With at least `width` digits.
    TextWriter& hex(std::uint64_t number, std::size_t width) {
        const serve::Digits digits(number, 16);
        for (std::size_t size = digits.view().size(); size < width; ++size) *this << "0";
        return *this << digits.view();
    }

private:
    static constexpr std::size_t kCapacity = 16384;

    void flush() {
        sys(SYS_write, fd_, buffer_.c_str(), buffer_.view().size());
        buffer_.assign({});
    }

    int fd_;
    abi::Text<kCapacity> buffer_;
};

}  // namespace branchfuzz::runtime
