#include "tracer/runtime/check/allocator_calls.h"

#include <bit>
#include <cerrno>

#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime::check {
namespace {

using BlockFamily = abi::MemoryError::Family;

/// A size that the C library refuses before it touches its heap.
constexpr std::uint64_t kRefusedSize = 0x8000'0000'0000'bf00;

class AllocatorCall {
public:
    explicit AllocatorCall(const Inspector& inspector)
        : inspector_(inspector),
          thread_(inspector.thread),
          operators_(std::exchange(thread_.operators, {})) {}

    /// Returns 0 if there is no room.
    Address allocate(std::uint64_t size, std::uint64_t alignment = 0, bool is_zeroed = false);
    void release(Address address);
    /// Nothing if there is no room.
    std::optional<Address> reallocate(Address address, std::uint64_t size);
    std::uint64_t allocate_into(Address result, std::uint64_t alignment, std::uint64_t size);

private:
    [[nodiscard]] std::uint64_t argument_of(abi::Operator which) const {
        return operators_[static_cast<std::size_t>(which)];
    }
    HeapBlock* live_block_at(Address address);
    void retire(HeapBlock& block) const;

    const Inspector& inspector_;
    Thread& thread_;
    std::array<std::uint64_t, 4> operators_;
};

Address AllocatorCall::allocate(std::uint64_t size, std::uint64_t alignment, bool is_zeroed) {
    if (size == kRefusedSize) return 0;
    if (static_cast<std::int64_t>(size) < 0)
        inspector_.report_lesser(Inspector::Kind::negative_size, {0, size});
    // The C++ library's new[] leads to its new.
    const BlockFamily family = argument_of(abi::Operator::new_array) != 0 ? BlockFamily::new_array
                               : argument_of(abi::Operator::new_one) != 0 ? BlockFamily::new_one
                                                                          : BlockFamily::malloc;
    Kernel& kernel = inspector_.kernel;
    const HeapBlock* const block =
        inspector_.heap.allocate(kernel, thread_, {size, alignment, family, is_zeroed});
    if (block != nullptr) {
        inspector_.reporter.note_block(kernel, thread_, block->number, abi::kAllocationSignal);
        return block->range().start;
    }
    if (std::max(size, alignment) < abi::kLeastSizeThatMayFail) {
        serve::refuse(kernel.channel(),
                      {"the memory checker has no room for the program's heap.\nIt holds up to 3.5 "
                       "GiB, and takes twice that of what -m allows."});
    }
    return size != 0 ? Heap::vast_blocks().allocate(kernel, thread_, size) : 0;
}

HeapBlock* AllocatorCall::live_block_at(Address address) {
    using enum abi::MemoryError::Kind;
    HeapBlock* const block = Heap::block_at(address);
    if (block == nullptr || block->is_freed) {
        inspector_.report(
            error_at(block != nullptr ? double_free : invalid_free, {address, address}, address));
        return nullptr;
    }
    const BlockFamily family =
        argument_of(abi::Operator::delete_array) == address ? BlockFamily::new_array
        : argument_of(abi::Operator::delete_one) == address ? BlockFamily::new_one
                                                            : BlockFamily::malloc;
    if (family != block->family && inspector_.heap.tracks_values() &&
        !inspector_.kernel.channel().marks.has_own_operators) {
        abi::MemoryError error = error_at(mismatched_free, {address, address}, address);
        error.freed_by = family;
        inspector_.report(error);
    }
    return block;
}

void AllocatorCall::retire(HeapBlock& block) const {
    inspector_.reporter.note_block(inspector_.kernel, thread_, block.number, abi::kReleaseSignal);
    Heap::release(inspector_.kernel, thread_, block);
}

void AllocatorCall::release(Address address) {
    if (Heap::vast_blocks().size_at(address) != 0)
        return Heap::vast_blocks().release(inspector_.kernel, thread_, address);
    if (HeapBlock* const block = address != 0 ? live_block_at(address) : nullptr) retire(*block);
}

// It always moves the block, so that a pointer to the old one is found out.
std::optional<Address> AllocatorCall::reallocate(Address address, std::uint64_t size) {
    const std::uint64_t vast_size = Heap::vast_blocks().size_at(address);
    HeapBlock* const old = address != 0 && vast_size == 0 ? live_block_at(address) : nullptr;
    const Address moved = address != 0 && size == 0 ? 0 : allocate(size);
    if (moved == 0 && size != 0) return std::nullopt;
    const std::uint64_t kept = std::min(size, old != nullptr ? old->size : vast_size);
    write_guest(moved, reinterpret_cast<void*>(address), kept);
    if (inspector_.heap.tracks_values() && kept != 0 && is_in_heap_window(moved))
        old != nullptr ? copy_shades(moved, {address, address + kept})
                       : settle({moved, moved + kept});
    if (old != nullptr) retire(*old);
    if (vast_size != 0) release(address);
    return moved;
}

std::uint64_t AllocatorCall::allocate_into(Address result, std::uint64_t alignment,
                                           std::uint64_t size) {
    if (!std::has_single_bit(alignment) || alignment < sizeof result) return EINVAL;
    const Address block = allocate(size, alignment);
    if (block == 0) return ENOMEM;
    inspector_.write(result, sizeof block);
    write_guest(result, block);
    return 0;
}

}  // namespace

bool stand_in_for(abi::Allocator function, const Inspector& inspector) {
    using enum abi::Allocator;
    Thread& thread = inspector.thread;
    std::uint64_t& first = thread[Reg::rdi];
    std::uint64_t& second = thread[Reg::rsi];
    std::uint64_t& result = thread[Reg::rax];
    const auto fail_with = [&](std::uint64_t new_first, std::uint64_t new_second) {
        first = new_first;
        second = new_second;
        return false;
    };
    inspector.use(Reg::rdi, function == free || function == realloc
                                ? Inspector::Kind::uninitialised_address
                                : Inspector::Kind::uninitialised_branch);
    AllocatorCall call(inspector);
    switch (function) {
        case malloc: return (result = call.allocate(first)) != 0 || fail_with(kRefusedSize, second);
        case free: call.release(first); break;
        case calloc:
            return (!__builtin_mul_overflow(first, second, &result) &&
                    (result = call.allocate(result, 0, true)) != 0) ||
                   fail_with(kRefusedSize, 2);
        case realloc: {
            const std::optional<Address> moved = call.reallocate(first, second);
            result = moved.value_or(0);
            return moved || fail_with(0, kRefusedSize);
        }
        case memalign:
        case aligned_alloc:
            result = call.allocate(second, std::bit_ceil(std::min(first, kWindowSize)));
            return result != 0 || fail_with(1, kRefusedSize);
        case posix_memalign: result = call.allocate_into(first, second, thread[Reg::rdx]); break;
        case valloc: result = call.allocate(first, abi::kPageSize); break;
        case pvalloc:
            result = call.allocate(std::max(first, abi::page_ceil(first)), abi::kPageSize);
            break;
        case usable_size: {
            const HeapBlock* const block = Heap::block_at(first);
            result = block != nullptr && !block->is_freed ? block->size
                                                          : Heap::vast_blocks().size_at(first);
        }
    }
    return true;
}

}  // namespace branchfuzz::runtime::check
