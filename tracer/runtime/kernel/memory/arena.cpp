#include "tracer/runtime/kernel/memory/arena.h"

#include <sys/mman.h>

namespace branchfuzz::runtime {

Arena::Arena(std::span<std::uint8_t> zeroed)
    : free_{abi::to_word(zeroed.data()), abi::to_word(zeroed.data()) + zeroed.size()} {
    // Its tables are large and nearly empty.
    sys(SYS_madvise, free_.start, free_.size(), MADV_NOHUGEPAGE);
}

void* Arena::allocate(std::size_t size, std::size_t alignment) {
    const Address start = (free_.start + alignment - 1) & ~(alignment - 1);
    if (start > free_.end || size > free_.end - start) return nullptr;
    free_.start = start + size;
    return reinterpret_cast<void*>(start);
}

}  // namespace branchfuzz::runtime
