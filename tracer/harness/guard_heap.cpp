/// branchfuzz-guard.so, for --guard-heap: a malloc whose blocks end at a guard page, and whose
/// freed blocks stay inaccessible.
///
/// A block is aligned to the largest power of two, up to 16, that divides its size. No type of that
/// size needs more, and the first byte past the end faults.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tracer/abi/syscall.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)
extern "C" {
void* __libc_memalign(std::size_t alignment, std::size_t size);
void __libc_free(void* block);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,cert-dcl37-c,cert-dcl51-cpp)

namespace branchfuzz {
namespace {

using abi::kPageSize;

constexpr std::size_t kUsualAlignment = 16;
constexpr std::size_t kLargest = std::size_t{1} << 40;
/// A process may have 65,530 mappings, and each block in use makes two. Further blocks come from
/// the C library, unguarded.
constexpr std::size_t kMostGuarded = 24'000;

std::atomic<std::size_t> guarded{0};

/// Just before a block.
struct Header {
    std::size_t size;
    /// From the start of its mapping, or of what the C library gave.
    std::size_t offset;
    /// The block's address, and whether it is guarded, in a form that stray data will not have.
    std::uintptr_t seal;
};

std::uintptr_t seal_of(const void* block, bool is_guarded) {
    return (abi::to_word(block) * 0x9e3779b97f4a7c15) + (is_guarded ? 1 : 0);
}

void* with_header(std::uint8_t* start, std::uint8_t* block, std::size_t size, bool is_guarded) {
    const Header header{size, static_cast<std::size_t>(block - start), seal_of(block, is_guarded)};
    std::memcpy(block - sizeof header, &header, sizeof header);
    return block;
}

/// Faults if the block has been freed, and aborts if it never was one, or was written before.
Header header_of(const void* block) {
    Header header{};
    std::memcpy(&header, static_cast<const std::uint8_t*>(block) - sizeof header, sizeof header);
    if (header.seal != seal_of(block, true) && header.seal != seal_of(block, false)) std::abort();
    return header;
}

void* allocate_guarded(std::size_t size, std::size_t alignment) {
    const std::size_t usable = abi::page_ceil(sizeof(Header) + size + alignment - 1);
    void* const mapped =
        mmap(nullptr, usable + kPageSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    if (mprotect(mapped, usable, PROT_READ | PROT_WRITE) != 0) {
        munmap(mapped, usable + kPageSize);
        return nullptr;
    }
    ++guarded;
    auto* const start = static_cast<std::uint8_t*>(mapped);
    std::uint8_t* const last_place = start + usable - size;
    return with_header(start, last_place - (abi::to_word(last_place) % alignment), size, true);
}

void* allocate_plain(std::size_t size, std::size_t alignment) {
    const std::size_t offset = std::max(std::bit_ceil(sizeof(Header)), alignment);
    auto* const start = static_cast<std::uint8_t*>(__libc_memalign(offset, offset + size));
    if (start == nullptr) return nullptr;
    std::memset(start + offset, 0, size);
    return with_header(start, start + offset, size, false);
}

/// The block is zeroed.
void* allocate(std::size_t size, std::size_t alignment) {
    if (size > kLargest || alignment > kLargest) {
        errno = ENOMEM;
        return nullptr;
    }
    alignment = std::bit_ceil(alignment);
    void* const block = guarded < kMostGuarded ? allocate_guarded(size, alignment) : nullptr;
    return block != nullptr ? block : allocate_plain(size, alignment);
}

void* allocate(std::size_t size) {
    // Programs that keep tags in a pointer's low bits ask for this.
    const bool aligns_all = std::getenv("BRANCHFUZZ_GUARD_ALIGNED") != nullptr;
    return allocate(size, aligns_all ? kUsualAlignment
                                     : std::size_t{1} << std::countr_zero(size | kUsualAlignment));
}

void release(void* block) {
    if (block == nullptr) return;
    const Header header = header_of(block);
    std::uint8_t* const start = static_cast<std::uint8_t*>(block) - header.offset;
    if (header.seal == seal_of(block, false)) {
        __libc_free(start);
        return;
    }
    const int error = errno;
    // This gives the memory back, and keeps its addresses from being used again.
    if (mmap(start, abi::page_ceil(header.offset + header.size), PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
        --guarded;
    }
    errno = error;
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
