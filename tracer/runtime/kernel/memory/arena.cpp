#include "tracer/runtime/kernel/memory/arena.h"

#include <sys/mman.h>

#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {

Arena::Arena(abi::Channel& channel) {
    const long result =
        sys(SYS_mmap, kExtent.start, kExtent.size(), PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (abi::failed(result)) {
        serve::refuse(channel, {"the translator cannot reserve its address space: ",
                                serve::error_text(result), ".\nRaise `ulimit -v`."});
    }
    // Its tables are large and nearly empty.
    sys(SYS_madvise, kExtent.start, kExtent.size(), MADV_NOHUGEPAGE);
}

void* Arena::allocate(std::size_t size, std::size_t alignment) {
    const Address start = (free_ + alignment - 1) & ~(alignment - 1);
    if (start > kExtent.end || size > kExtent.end - start) return nullptr;
    free_ = start + size;
    return reinterpret_cast<void*>(start);
}

}  // namespace branchfuzz::runtime
