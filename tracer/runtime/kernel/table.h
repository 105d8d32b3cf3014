#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "tracer/serve/check.h"

namespace branchfuzz::runtime {

/// A vector with a fixed capacity and no heap. Only the part in use is touched or copied, so a
/// large one costs address space alone.
template <typename T, std::size_t Capacity>
class Table {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Table() {}  // NOLINT(modernize-use-equals-default): that would clear all of the storage
    Table(const Table& other) { *this = other; }
    Table& operator=(const Table& other) {
        size_ = other.size_;
        if (this != &other) std::ranges::copy(other, begin());
        return *this;
    }
    ~Table() = default;

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool is_full() const { return size_ == Capacity; }

    T* begin() { return reinterpret_cast<T*>(storage_); }
    T* end() { return begin() + size_; }
    [[nodiscard]] const T* begin() const { return reinterpret_cast<const T*>(storage_); }
    [[nodiscard]] const T* end() const { return begin() + size_; }
    T& operator[](std::size_t index) { return begin()[index]; }
    const T& operator[](std::size_t index) const { return begin()[index]; }

    T& add(const T& value) { return insert(end(), value); }
    T& insert(T* before, const T& value) {
        CHECK(!is_full());
        std::copy_backward(before, end(), end() + 1);
        ++size_;
        return *before = value;
    }
    void erase(T* first, T* last) {
        std::copy(last, end(), first);
        size_ -= last - first;
    }
    void erase(T* item) { erase(item, item + 1); }
    template <typename Predicate>
    void erase_if(Predicate is_unwanted) {
        erase(std::remove_if(begin(), end(), is_unwanted), end());
    }
    void clear() { size_ = 0; }

    /// The first item that matches; null if none does.
    template <typename Predicate>
    T* find(Predicate matches) {
        T* const found = std::find_if(begin(), end(), matches);
        return found != end() ? found : nullptr;
    }

private:
    std::size_t size_ = 0;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays, bugprone-sizeof-expression): T may be a pointer
    alignas(T) std::byte storage_[Capacity * sizeof(T)];
};

}  // namespace branchfuzz::runtime
