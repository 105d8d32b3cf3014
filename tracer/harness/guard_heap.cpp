/// branchfuzz-guard.so, for --guard-heap: a malloc whose blocks end at a guard page, and whose
/// freed blocks stay inaccessible.
///
/// Blocks are aligned as the C library's are, which can leave up to 15 bytes before the guard.
/// Those hold a pattern, and a write to them aborts when the block is freed or the program exits.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tracer/abi/c_library.h"
#include "tracer/abi/harness.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz {
namespace {

using abi::kPageSize;
using abi::sys;

constexpr std::size_t kUsualAlignment = 16;
constexpr std::size_t kLargest = std::size_t{1} << 40;
constexpr std::uint8_t kPadding = 0xbe;

/// A process may have 65,530 mappings, and a block with an inaccessible mapping after it makes two.
/// Past this many, guards are put inside mappings, which a snapshot cannot hold.
constexpr std::size_t kMostWithOwnMapping = 24'000;
std::atomic<std::size_t> with_own_mapping{0};

/// The latest blocks with padding that are still in use.
std::array<std::atomic<const void*>, 4096> padded_blocks{};
std::atomic<std::uint32_t> next_padded{0};
std::atomic<bool> is_checking_at_exit{false};

/// Just before a block.
struct Header {
    std::size_t size;
    /// From the start of its mapping.
    std::size_t offset;
    std::uint32_t padded_slot;
    bool has_own_mapping;
    /// The block's address, in a form that stray data will not have.
    std::uintptr_t seal;
};

std::uintptr_t seal_of(const void* block) {
    return abi::to_word(block) * 0x9e3779b97f4a7c15;
}

std::size_t padding_after(const void* block, std::size_t size) {
    return -(abi::to_word(block) + size) % kPageSize;
}

[[noreturn]] void report(std::string_view message) {
    sys(SYS_write, 2, message.begin(), message.size());
    std::abort();
}

/// Faults if the block has been freed, and aborts if it never was one or was written beside.
Header header_of(const void* block) {
    const auto* const bytes = static_cast<const std::uint8_t*>(block);
    Header header{};
    std::memcpy(&header, bytes - sizeof header, sizeof header);
    if (header.seal != seal_of(block))
        report("--guard-heap: this is no block, or the bytes before it were overwritten\n");
    const std::uint8_t* const end = bytes + header.size;
    if (std::any_of(end, end + padding_after(block, header.size),
                    [](std::uint8_t byte) { return byte != kPadding; }))
        report("--guard-heap: the bytes just after a block were overwritten\n");
    return header;
}

[[gnu::destructor]] void check_padded_blocks() {
    is_checking_at_exit = true;
    for (const std::atomic<const void*>& slot : padded_blocks) {
        if (const void* const block = slot) header_of(block);
    }
}

/// Memory with a guard page after `size` bytes; null if there is none to be had.
std::uint8_t* map_guarded(std::size_t size, bool& has_own_mapping) {
    const long start = sys(SYS_mmap, 0, size + kPageSize, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (abi::failed(start)) return nullptr;
    has_own_mapping = with_own_mapping < kMostWithOwnMapping ||
                      sys(SYS_madvise, start + size, kPageSize, abi::kInstallGuard) != 0;
    if (has_own_mapping && sys(SYS_mprotect, start + size, kPageSize, PROT_NONE) != 0) {
        sys(SYS_munmap, start, size + kPageSize);
        return nullptr;
    }
    if (has_own_mapping) ++with_own_mapping;
    return reinterpret_cast<std::uint8_t*>(start);
}

/// The block is zeroed.
void* place_block(std::size_t size, std::size_t alignment) {
    Header header{size};
    const std::size_t usable = abi::page_ceil(sizeof header + size + alignment - 1);
    std::uint8_t* const start = std::max(size, alignment) <= kLargest
                                    ? map_guarded(usable, header.has_own_mapping)
                                    : nullptr;
    if (start == nullptr) {
        if (std::max(size, alignment) < abi::kLeastSizeThatMayFail) sys(abi::kGuardsExhaustedCall);
        errno = ENOMEM;
        return nullptr;
    }
    std::uint8_t* const last_place = start + usable - size;
    std::uint8_t* const block = last_place - (abi::to_word(last_place) % alignment);
    const std::size_t padding = padding_after(block, size);
    std::memset(block + size, kPadding, padding);
    header.offset = block - start;
    header.padded_slot = padding != 0 ? next_padded++ % padded_blocks.size() : 0;
    header.seal = seal_of(block);
    std::memcpy(block - sizeof header, &header, sizeof header);
    if (padding != 0) padded_blocks[header.padded_slot] = block;
    return block;
}

void* allocate(std::size_t size, std::size_t alignment) {
    return place_block(size, std::bit_ceil(std::clamp(alignment, kUsualAlignment, 2 * kLargest)));
}

void* allocate(std::size_t size) {
    // With no padding even a read of the next byte faults, but not every correct program runs.
    const char* const aligned = std::getenv("BRANCHFUZZ_GUARD_ALIGNED");
    const bool is_tight = aligned != nullptr && aligned == std::string_view("0");
    return place_block(size,
                       std::size_t{1} << std::countr_zero((is_tight ? size : 0) | kUsualAlignment));
}

/// Gives the memory back, and keeps its addresses from being used again.
void release(void* block) {
    if (block == nullptr) return;
    const Header header = header_of(block);
    const void* listed = block;
    padded_blocks[header.padded_slot].compare_exchange_strong(listed, nullptr);
    // Another thread may be reading it.
    if (is_checking_at_exit) return;
    const std::uint64_t start = abi::to_word(block) - header.offset;
    const std::size_t size = abi::page_ceil(header.offset + header.size);
    if (header.has_own_mapping) {
        sys(SYS_mmap, start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        --with_own_mapping;
    } else {
        sys(SYS_madvise, start, size, abi::kInstallGuard);
    }
}

}  // namespace
}  // namespace branchfuzz

using branchfuzz::allocate;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
extern "C" {

void* malloc(std::size_t size) noexcept {
    return allocate(size);
}

void free(void* block) noexcept {
    branchfuzz::release(block);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
    std::size_t total = 0;
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}

void* realloc(void* block, std::size_t size) noexcept {
    void* const moved = block != nullptr && size == 0 ? nullptr : allocate(size);
    if (block == nullptr || (moved == nullptr && size != 0)) return moved;
    if (moved != nullptr)
        std::memcpy(moved, block, std::min(size, branchfuzz::header_of(block).size));
    branchfuzz::release(block);
    return moved;
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
    return allocate(size, alignment);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return allocate(size, alignment);
}

int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
    if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
    void* const block = allocate(size, alignment);
    if (block != nullptr) *result = block;
    return block != nullptr ? 0 : ENOMEM;
}

void* valloc(std::size_t size) noexcept {
    return allocate(size, branchfuzz::kPageSize);
}

void* pvalloc(std::size_t size) noexcept {
    return allocate(branchfuzz::abi::page_ceil(size), branchfuzz::kPageSize);
}

std::size_t malloc_usable_size(void* block) noexcept {
    return block != nullptr ? branchfuzz::header_of(block).size : 0;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
