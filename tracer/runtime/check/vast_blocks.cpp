#include "tracer/runtime/check/vast_blocks.h"

#include <sys/mman.h>

#include <algorithm>

#include "tracer/runtime/machine/shadow.h"

namespace branchfuzz::runtime::check {
namespace {

/// The first of these stretches holds the heap, and each of the next a block.
constexpr std::uint64_t kStretch = std::uint64_t{64} << 30;
constexpr Address kFirstStretch = kHeapWindow + kStretch;

}  // namespace

Address VastBlocks::allocate(Kernel& kernel, Thread& thread, std::uint64_t size) {
    const auto unused = std::ranges::find(sizes_, 0);
    if (unused == sizes_.end() || size >= kStretch) return 0;
    // The other mappings of the checker are not charged in advance.
    const long trial =
        sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (abi::failed(trial)) return 0;
    sys(SYS_munmap, trial, size);

    const Address start = kFirstStretch + ((unused - sizes_.begin()) * kStretch);
    if (!kernel.map_for_guest(thread, Range::of_pages(start, size))) return 0;
    *unused = size;
    return start;
}

std::uint64_t VastBlocks::size_at(Address address) const {
    const std::uint64_t index = (address - kFirstStretch) / kStretch;
    return index < sizes_.size() && address % kStretch == 0 ? sizes_[index] : 0;
}

void VastBlocks::release(Kernel& kernel, Thread& thread, Address address) {
    const std::uint64_t size = std::exchange(sizes_[(address - kFirstStretch) / kStretch], 0);
    kernel.map_for_guest(thread, Range::of_pages(address, size), PROT_NONE);
}

}  // namespace branchfuzz::runtime::check
