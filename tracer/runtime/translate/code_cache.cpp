#include "tracer/runtime/translate/code_cache.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include <algorithm>
#include <cstdlib>

#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kMegabyte = 1U << 20;
constexpr std::size_t kHugePage = 2 * kMegabyte;
constexpr std::size_t kGuardSize = 2 * kHugePage;
constexpr std::size_t kHotSize = 384 * kMegabyte;
constexpr std::size_t kColdSize = 128 * kMegabyte;
constexpr std::size_t kRecordsSize = 768 * kMegabyte;
constexpr std::size_t kOriginsSize = 512 * kMegabyte;
constexpr std::size_t kLargestBlock = 64 << 10;

constexpr std::size_t round_up(std::size_t value, std::size_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

bool commit(std::uint8_t* start, std::size_t size, int protection) {
    if (mprotect(start, size, protection) != 0) return false;
    // A fork copies one entry for a huge page, and 512 without.
    madvise(start, size, MADV_HUGEPAGE);
    return true;
}

}  // namespace

// The kernel places later mappings below this one, so the code comes first: most libraries are then
// within reach of a 32-bit displacement.
CodeCache::CodeCache(int channel_id) {
    constexpr int kCannotStart = 126;
    shmid_ds segment{};
    if (shmctl(channel_id, IPC_STAT, &segment) != 0) std::_Exit(kCannotStart);
    const std::size_t channel_size = round_up(segment.shm_segsz, kHugePage);
    const std::size_t size =
        (2 * kGuardSize) + kHotSize + kColdSize + channel_size + kRecordsSize + kOriginsSize;
    void* const start =
        mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    bool ready = start != MAP_FAILED;
    if (ready) {
        extent_ = {abi::to_word(start), abi::to_word(start) + size};
        code_ = reinterpret_cast<HostCode>(round_up(extent_.start + kHugePage, kHugePage));
        records_ = code_ + kHotSize + kColdSize + channel_size;
        ready = commit(code_, kHotSize + kColdSize, PROT_READ | PROT_WRITE | PROT_EXEC) &&
                commit(records_, kRecordsSize + kOriginsSize, PROT_READ | PROT_WRITE);
    }
    void* const attached = ready ? shmat(channel_id, code_ + kHotSize + kColdSize, SHM_REMAP)
                                 : shmat(channel_id, nullptr, 0);
    if (attached == MAP_FAILED) std::_Exit(kCannotStart);
    channel_ = static_cast<abi::Channel*>(attached);
    if (!ready) {
        serve::refuse(*channel_, {"the translator cannot reserve 2 GB of address space, part of it "
                                  "writable and executable.\nRaise `ulimit -v`, or lift the policy "
                                  "that forbids such memory."});
    }
    hot_ = Assembler(code_);
    cold_ = Assembler(code_ + kHotSize);
    origins_ = reinterpret_cast<Origin*>(records_ + kRecordsSize);
}

CodeCache::~CodeCache() {
    sys(SYS_munmap, extent_.start, extent_.size());
}

void CodeCache::ensure_room() {
    if (hot_.here() + kLargestBlock > code_ + kHotSize ||
        cold_.here() + kLargestBlock > code_ + kHotSize + kColdSize ||
        (origin_count_ * sizeof(Origin)) + kLargestBlock > kOriginsSize) {
        refuse_full();
    }
}

void* CodeCache::allocate(std::size_t size, std::size_t alignment) {
    const std::size_t start = round_up(records_used_, alignment);
    if (start + size > kRecordsSize) refuse_full();
    records_used_ = start + size;
    return records_ + start;
}

std::uint32_t CodeCache::id_of(const void* record) const {
    return static_cast<std::uint32_t>(static_cast<const std::uint8_t*>(record) - records_);
}

Origin& CodeCache::mark(Address pc, std::uint8_t unlogged) {
    const std::size_t count = origin_count_.load(std::memory_order_relaxed);
    origins_[count] = {pc, offset_here(), Reg::none, unlogged};
    origin_count_.store(count + 1, std::memory_order_release);
    return origins_[count];
}

const Origin* CodeCache::origin_of(std::uint64_t host_address) const {
    const std::uint64_t offset = host_address - abi::to_word(code_);
    if (offset >= kHotSize) return nullptr;
    const std::span origins(origins_, origin_count_.load(std::memory_order_acquire));
    const auto after = std::ranges::upper_bound(origins, offset, {}, &Origin::host_offset);
    return after == origins.begin() ? nullptr : &*(after - 1);
}

void CodeCache::refuse_full() const {
    serve::refuse(*channel_,
                  {"the program ran more code than the translator's cache holds.\n"
                   "If it generates code as it runs, turn its just-in-time compiler off."});
}

}  // namespace branchfuzz::runtime
