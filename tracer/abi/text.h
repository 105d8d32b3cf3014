#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace branchfuzz::abi {

/// A string in shared memory. `view` stays in bounds whatever the other side wrote.
template <std::size_t Capacity>
class Text {
public:
    /// Returns false if the text had to be cut.
    bool assign(std::string_view text) {
        size_ = 0;
        return append(text);
    }

    bool append(std::string_view text) {
        const std::size_t used = view().size();
        const std::size_t taken = text.copy(bytes_.data() + used, Capacity - 1 - used);
        bytes_[used + taken] = '\0';
        size_ = static_cast<std::uint32_t>(used + taken);
        return taken == text.size();
    }

    [[nodiscard]] std::string_view view() const {
        return {bytes_.data(), std::min<std::size_t>(size_, Capacity - 1)};
    }
    [[nodiscard]] const char* c_str() const { return size_ == 0 ? "" : bytes_.data(); }
    [[nodiscard]] bool empty() const { return size_ == 0; }

private:
    std::uint32_t size_ = 0;
    std::array<char, Capacity> bytes_;
};

using Path = Text<4096>;

/// Strings in shared memory, each ended by a NUL.
template <std::size_t Capacity>
class TextList {
public:
    class Iterator {
    public:
        explicit Iterator(const char* at) : at_(at) {}
        const char* operator*() const { return at_; }
        Iterator& operator++() {
            at_ += std::strlen(at_) + 1;
            return *this;
        }
        bool operator!=(const Iterator& end) const { return at_ < end.at_; }

    private:
        const char* at_;
    };

    /// Returns false if there is no room.
    bool add(std::string_view text) { return text_.append(text) && text_.append({"\0", 1}); }
    void clear() { text_.assign({}); }

    [[nodiscard]] bool empty() const { return text_.empty(); }
    [[nodiscard]] Iterator begin() const { return Iterator(text_.view().begin()); }
    [[nodiscard]] Iterator end() const { return Iterator(text_.view().end()); }

private:
    Text<Capacity> text_;
};

}  // namespace branchfuzz::abi
