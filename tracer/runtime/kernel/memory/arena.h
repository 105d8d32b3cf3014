#pragma once

#include <memory>
#include <span>

#include "tracer/runtime/machine/range.h"
#include "tracer/serve/check.h"

namespace branchfuzz::runtime {

/// The kernel's own memory. It lies terabytes from anything of the guest's, and is never freed.
class Arena {
public:
    /// Addresses where a snapshot keeps the mappings that a run has removed. Usually unmapped. No
    /// sanitizer claims them.
    static constexpr Range kParking{0x5668'0000'0000, 0x5680'0000'0000};

    explicit Arena(std::span<std::uint8_t> zeroed);

    /// Zeroed memory; null if there is no more.
    void* allocate(std::size_t size, std::size_t alignment = alignof(std::max_align_t));

    /// Empty if there is no memory.
    template <typename T>
    std::span<T> make_array(std::size_t size) {
        auto* const first = static_cast<T*>(allocate(size * sizeof(T), alignof(T)));
        return {first, first != nullptr ? size : 0};
    }
    /// For the few objects that a process cannot do without.
    template <typename T, typename... Args>
    T& make(Args&&... args) {
        void* const memory = allocate(sizeof(T), alignof(T));
        CHECK(memory != nullptr);
        // Without the parentheses of construct_at, a large object's storage is not cleared again.
        if constexpr (sizeof...(Args) == 0)
            return *new (memory) T;
        else
            return *new (memory) T(std::forward<Args>(args)...);
    }

private:
    Range free_;
};

}  // namespace branchfuzz::runtime
