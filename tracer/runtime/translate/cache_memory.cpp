#include "tracer/runtime/translate/cache_memory.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include <cstdlib>

#include "tracer/serve/memory_map.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kMegabyte = 1U << 20;
constexpr std::size_t kGigabyte = 1U << 30;
constexpr std::size_t kHugePage = 2 * kMegabyte;

/// Not a round number, since stray offsets often are.
constexpr std::size_t kGuardSize = kGigabyte + (46 * kMegabyte);
constexpr std::size_t kCountersSize = sizeof(abi::EdgeSlots::counters);
constexpr std::size_t kHotSize = 384 * kMegabyte;
constexpr std::size_t kColdSize = 128 * kMegabyte;
constexpr std::size_t kLargestProgram = kGigabyte;
constexpr std::size_t kTopGuardSize = 2 * kGuardSize;

/// Above the kernel's place for programs, and where all the sanitizers allow a mapping.
constexpr Address kFarAddress = 0x5660'0000'0000;
constexpr std::size_t kRecordsSize = 768 * kMegabyte;
constexpr std::size_t kOriginsSize = 512 * kMegabyte;
constexpr std::size_t kArenaSize = 2 * kGigabyte;

constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

constexpr std::size_t round_up(std::size_t value, std::size_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

/// A fork copies one entry for a huge page, and 512 without.
void use_huge_pages(const std::uint8_t* start, std::size_t size) {
    sys(SYS_madvise, start, size, MADV_HUGEPAGE);
}

}  // namespace

bool GrowingArea::grow_to(std::size_t size) {
    if (size <= size_) return true;
    size = round_up(size, step_);
    if (size > capacity_ || sys(SYS_mprotect, start_ + size_, size - size_, protection_) != 0)
        return false;
    size_ = size;
    return true;
}

CacheMemory::CacheMemory(int channel_id) {
    constexpr int kCannotStart = 126;
    shmid_ds segment{};
    if (sys(SYS_shmctl, channel_id, IPC_STAT, &segment) != 0) std::_Exit(kCannotStart);
    long attached = sys(SYS_shmat, channel_id, kFarAddress, 0);
    if (abi::failed(attached)) attached = sys(SYS_shmat, channel_id, 0, 0);
    if (abi::failed(attached)) std::_Exit(kCannotStart);
    channel_ = reinterpret_cast<abi::Channel*>(attached);
    add_extent(Range::of_pages(attached, segment.shm_segsz));

    if (!reserve_far(round_up(extents_[0].end, kHugePage)) || !reserve_near()) {
        serve::refuse(*channel_,
                      {"the translator cannot reserve 11 GB of address space, part of it "
                       "writable and executable.\nRaise `ulimit -v`, or lift the policy "
                       "that forbids such memory."});
    }
    for (const Range extent : extents()) reserved_size_ += extent.size();
    plug_holes_above(top_->end);
}

CacheMemory::~CacheMemory() {
    for (const Range extent : extents()) sys(SYS_munmap, extent.start, extent.size());
}

Address CacheMemory::program_slot(std::uint64_t size) {
    if (top_->start != slot_ || size > kLargestProgram) return 0;
    top_->start += abi::page_ceil(size);
    return slot_;
}

Range CacheMemory::take_back_slot() {
    const Range given{slot_, std::exchange(top_->start, slot_)};
    if (given.size() != 0)
        sys(SYS_mmap, given.start, given.size(), PROT_NONE, kReserved | MAP_FIXED, -1, 0);
    return given;
}

bool CacheMemory::reserve_far(Address start) {
    constexpr std::size_t kSize = kRecordsSize + kOriginsSize + kArenaSize;
    const long mapped = sys(SYS_mmap, start, kSize, PROT_READ | PROT_WRITE, kReserved, -1, 0);
    if (abi::failed(mapped)) return false;
    add_extent(Range::of_pages(mapped, kSize));
    const std::span all(reinterpret_cast<std::uint8_t*>(mapped), kSize);
    records = all.first(kRecordsSize);
    origins = all.subspan(kRecordsSize, kOriginsSize);
    arena = all.last(kArenaSize);
    use_huge_pages(all.data(), kRecordsSize + kOriginsSize);
    return true;
}

bool CacheMemory::reserve_near() {
    constexpr std::size_t kSize = kGuardSize + kCountersSize + kHotSize + kColdSize + kGuardSize +
                                  kLargestProgram + kTopGuardSize;
    const long mapped = sys(SYS_mmap, 0, kSize, PROT_NONE, kReserved, -1, 0);
    if (abi::failed(mapped)) return false;

    constexpr std::size_t kCountersStep = 64 << 10;
    constexpr int kCode = PROT_READ | PROT_WRITE | PROT_EXEC;
    const Address start = round_up(mapped + kGuardSize, kHugePage);
    counters = {start, kCountersSize, kCountersStep, PROT_READ | PROT_WRITE};
    hot = {start + kCountersSize, kHotSize, kHugePage, kCode};
    cold = {start + kCountersSize + kHotSize, kColdSize, kHugePage, kCode};
    slot_ = start + kCountersSize + kHotSize + kColdSize + kGuardSize;
    add_extent({static_cast<Address>(mapped), slot_});
    add_extent({slot_, mapped + kSize});
    top_ = &extents_[extent_count_ - 1];
    use_huge_pages(hot.data(), kHotSize + kColdSize);

    // To move no bytes of a shared mapping is to map them again.
    const long view = sys(SYS_mremap, channel_->edges.counters.data(), 0, kCountersSize,
                          MREMAP_MAYMOVE | MREMAP_FIXED, start);
    return !abi::failed(view) && sys(SYS_mprotect, start, kCountersSize, PROT_NONE) == 0 &&
           hot.grow_to(1);
}

/// The kernel would put the guest's small mappings in the gaps among the runtime's libraries.
void CacheMemory::plug_holes_above(Address end) {
    constexpr std::size_t kLargestHole = 4 * kHugePage;
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        if (mapping->end <= end) continue;
        const Range hole{end, std::max(end, mapping->start)};
        if (hole.size() > kLargestHole || extent_count_ == extents_.size()) return;
        if (hole.size() != 0 && !abi::failed(sys(SYS_mmap, hole.start, hole.size(), PROT_NONE,
                                                 kReserved | MAP_FIXED_NOREPLACE, -1, 0))) {
            add_extent(hole);
        }
        end = mapping->end;
    }
}

void CacheMemory::add_extent(Range range) {
    extents_[extent_count_++] = range;
}

}  // namespace branchfuzz::runtime
