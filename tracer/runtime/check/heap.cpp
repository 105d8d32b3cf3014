#include "tracer/runtime/check/heap.h"

#include <sys/mman.h>

#include <bit>
#include <bitset>
#include <cstring>

namespace branchfuzz::runtime::check {
namespace {

constexpr std::uint64_t kMegabyte = 1 << 20;

/// Programs at fixed addresses, and the stack, would have the shades of the window's two ends.
constexpr Address kHeapStart = kHeapWindow + 0x1000'0000;
constexpr Address kHeapEnd = kHeapWindow + 0xf000'0000;

constexpr std::uint64_t kGranule = 16;

/// At least so much before the first block and after the last is forbidden.
constexpr std::uint64_t kMargin = 64 << 10;

constexpr std::uint64_t kQuarantineSize = 32 * kMegabyte;

/// A larger block has only its first megabyte and its end painted, since a mutant often asks for a
/// vast one and uses none of it. When it is freed, the rest is made to fault.
constexpr std::uint64_t kLargestPainted = 4 * kMegabyte;
constexpr std::uint64_t kLargestRequest = std::uint64_t{2} << 30;

/// Slots have each multiple of the granule up to 1 KiB, and then four sizes to a doubling.
constexpr unsigned kExactClasses = 64;
constexpr unsigned kFirstPower = 10;
constexpr unsigned kClasses = kExactClasses + (4 * (33 - kFirstPower));

constexpr std::uint64_t size_of_class(unsigned size_class) {
    if (size_class <= kExactClasses) return size_class * kGranule;
    const unsigned step = size_class - kExactClasses;
    return std::uint64_t{4 + (step % 4)} << (kFirstPower - 2 + (step / 4));
}

constexpr unsigned class_of(std::uint64_t size) {
    if (size <= kExactClasses * kGranule) return (size + kGranule - 1) / kGranule;
    const unsigned power = std::bit_width(size - 1) - 1;
    return kExactClasses + (4 * (power - kFirstPower)) + ((size - 1) >> (power - 2)) - 3;
}

static_assert(size_of_class(class_of(1025)) == 1280 && size_of_class(class_of(2048)) == 2048 &&
              class_of(2 * kLargestRequest) < kClasses);

/// Blocks are named by their position after it, from 1. They are in order of address.
struct Ledger {
    [[nodiscard]] HeapBlock* blocks() { return reinterpret_cast<HeapBlock*>(this + 1); }

    /// The next slot, and the ends of the memory that is mapped for slots and for their records.
    Address top;
    Address limit;
    Address records_limit;
    std::uint32_t slots;
    std::uint32_t allocations;

    std::uint32_t oldest;
    std::uint32_t newest;
    std::uint64_t quarantined;
    std::array<std::uint32_t, kClasses> free;

    Heap::Budgets budgets;
    /// By megabyte of the window.
    std::bitset<kWindowSize / kMegabyte> holes;
    VastBlocks vast_blocks;
};

constexpr Address kLedger = kHeapWindow + kWindowSize;
constexpr std::uint64_t kRecordsStep = 256 << 10;

Ledger& ledger() {
    return *reinterpret_cast<Ledger*>(kLedger);
}

Range shadow_of(Range range) {
    const Address start = abi::to_word(shade_of(range.start));
    return {start, start + range.size()};
}

bool map_with_shadow(Kernel& kernel, Thread& thread, Range range) {
    return range.end <= kHeapEnd && kernel.map_for_guest(thread, range) &&
           kernel.map_for_guest(thread, shadow_of(range));
}

/// Makes sure that forbidden memory reaches up to `end`.
bool reach(Kernel& kernel, Thread& thread, Address end) {
    Address& limit = ledger().limit;
    if (end <= limit) return true;
    const Range added{limit, abi::page_ceil(end) + (kMegabyte / 4)};
    if (!map_with_shadow(kernel, thread, added)) return false;
    paint(added, Shade::forbidden);
    limit = added.end;
    return true;
}

bool reach_in_records(Kernel& kernel, Thread& thread, std::size_t count) {
    Address& limit = ledger().records_limit;
    while (abi::to_word(ledger().blocks() + ledger().slots + count + 1) > limit) {
        if (!kernel.map_for_guest(thread, {limit, limit + kRecordsStep})) return false;
        limit += kRecordsStep;
    }
    return true;
}

/// Returns its number, or 0. A large one is mapped, and has no shades yet.
std::uint32_t take_slot(Kernel& kernel, Thread& thread, unsigned size_class) {
    Ledger& book = ledger();
    const std::uint64_t size = size_of_class(size_class);
    const bool is_large = size > kLargestPainted;
    const std::uint32_t reused = book.free[size_class];
    const Address slot = reused != 0 ? kHeapWindow + book.blocks()[reused].slot
                         : is_large  ? book.limit
                                     : book.top;
    if (is_large && !map_with_shadow(kernel, thread, {slot, slot + size})) return 0;
    if (reused != 0) {
        book.free[size_class] = book.blocks()[reused].next;
        return reused;
    }
    if (is_large) book.top = book.limit = slot + size;
    if (!reach(kernel, thread, slot + size + kMargin) || !reach_in_records(kernel, thread, 1))
        return 0;
    book.top = slot + size;
    book.blocks()[++book.slots] = {.slot = static_cast<std::uint32_t>(slot),
                                   .size_class = static_cast<std::uint8_t>(size_class)};
    return book.slots;
}

Range slot_of(const HeapBlock& block) {
    return {kHeapWindow + block.slot, kHeapWindow + block.slot + size_of_class(block.size_class)};
}

Range head_of(Range range, std::uint64_t size) {
    return {range.start, std::min(range.end, range.start + size)};
}

Range tail_of(Range range, std::uint64_t size) {
    return {range.end - std::min(size, range.size()), range.end};
}

/// The block's position is kept in the red zone before it. That is only a hint.
std::uint32_t& hint_before(Address start) {
    return *reinterpret_cast<std::uint32_t*>(start - sizeof(std::uint64_t));
}

bool map_directly(Range range, int protection, int flags) {
    return sys(SYS_mmap, range.start, range.size(), protection,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1,
               0) == static_cast<long>(range.start);
}

}  // namespace

bool Heap::map() {
    constexpr int kWritable = PROT_READ | PROT_WRITE;
    constexpr Range kFirst{kHeapStart, kHeapStart + (4 * kMargin)};
    if (!map_directly({kShadow, kShadow + kShadowSize}, PROT_READ, MAP_FIXED_NOREPLACE) ||
        !map_directly(shadow_of(kFirst), kWritable, MAP_FIXED) ||
        !map_directly(kFirst, kWritable, MAP_FIXED_NOREPLACE) ||
        !map_directly({kLedger, kLedger + kRecordsStep}, kWritable, MAP_FIXED_NOREPLACE))
        return false;
    paint(kFirst, Shade::forbidden);
    ledger() = {
        .top = kHeapStart + kMargin, .limit = kFirst.end, .records_limit = kLedger + kRecordsStep};
    return true;
}

void Heap::make_room(Kernel& kernel, Thread& thread) {
    constexpr std::uint64_t kRoom = 2 * kMegabyte;
    reach(kernel, thread, ledger().top + kRoom);
    reach_in_records(kernel, thread, kRoom / (2 * kRedZone));
}

HeapBlock* Heap::allocate(Kernel& kernel, Thread& thread, const Request& request) const {
    const std::uint64_t alignment = std::max(request.alignment, kGranule);
    if (request.size > kLargestRequest || alignment > kLargestRequest / 2) return nullptr;
    const std::uint32_t index =
        take_slot(kernel, thread, class_of(kRedZone + request.size + alignment - kGranule));
    if (index == 0) return nullptr;

    HeapBlock& block = ledger().blocks()[index];
    const Range slot = slot_of(block);
    block.start = static_cast<std::uint32_t>((slot.start + kRedZone + alignment - 1) & -alignment);
    block.size = static_cast<std::uint32_t>(request.size);
    block.number = ++ledger().allocations;
    block.family = request.family;
    block.is_freed = false;
    Range range = block.range();
    hint_before(range.start) = index;

    const bool is_fresh = tracks_values_ && !request.is_zeroed;
    if (slot.size() > kLargestPainted) {
        paint(tail_of({slot.start, range.start}, kMargin), Shade::forbidden);
        paint(head_of({range.end, slot.end}, kMargin), Shade::forbidden);
        range = head_of(range, is_fresh ? kMegabyte : 0);
    }
    paint(range, is_fresh ? Shade::fresh : Shade::initialised);
    if (is_fresh || request.is_zeroed) {
        std::memset(reinterpret_cast<void*>(range.start), is_fresh ? kFreshByte : 0, range.size());
        note_guest_write(range.start, 0, range.size());
    }
    return &block;
}

void Heap::release(Kernel& kernel, Thread& thread, HeapBlock& block) {
    Ledger& book = ledger();
    block.is_freed = true;
    block.next = 0;
    if (slot_of(block).size() > kLargestPainted) {
        paint(head_of(block.range(), kMegabyte), Shade::forbidden);
        paint(tail_of(block.range(), kMargin), Shade::forbidden);
        const Range middle{abi::page_floor(block.range().start + kMegabyte),
                           abi::page_ceil(block.range().end - kMargin)};
        kernel.map_for_guest(thread, middle, PROT_NONE);
        note_hole(middle);
    } else {
        paint(block.range(), Shade::forbidden);
    }

    // The newest stays, however large it is.
    while (book.quarantined > kQuarantineSize) {
        HeapBlock& oldest = book.blocks()[book.oldest];
        const Range slot = slot_of(oldest);
        book.quarantined -= slot.size();
        const std::uint32_t index = std::exchange(book.oldest, oldest.next);
        oldest.next = std::exchange(book.free[oldest.size_class], index);
        // All of it has left the caches long ago, and is needed soon.
        __builtin_prefetch(&book.blocks()[book.oldest]);
        __builtin_prefetch(reinterpret_cast<void*>(slot.start + kRedZone));
        __builtin_prefetch(shade_of(slot.start + kRedZone));
    }
    const auto index = static_cast<std::uint32_t>(&block - book.blocks());
    (book.oldest != 0 ? book.blocks()[book.newest].next : book.oldest) = index;
    book.newest = index;
    book.quarantined += slot_of(block).size();
}

HeapBlock* Heap::block_at(Address address) {
    Ledger& book = ledger();
    if (address < kHeapStart + kMargin || address > book.top) return nullptr;
    const std::uint32_t hint =
        may_be_hole(address - kGranule) ? 0 : hint_before(address & -kGranule);
    HeapBlock* block = hint != 0 && hint <= book.slots ? &book.blocks()[hint] : nullptr;
    if (block == nullptr || block->range().start != address) block = block_near(address);
    return block != nullptr && block->range().start == address ? block : nullptr;
}

HeapBlock* Heap::block_near(Address address) {
    Ledger& book = ledger();
    if (part_of(address, 1).size() == 0 || book.slots == 0) return nullptr;
    const std::span blocks(book.blocks() + 1, book.slots);
    const auto after =
        std::ranges::upper_bound(blocks, address - kHeapWindow, {}, &HeapBlock::start);
    if (after == blocks.begin()) return &*after;
    HeapBlock& before = after[-1];
    if (after == blocks.end() || address <= before.range().end) return &before;
    return address - before.range().end <= after->range().start - address ? &before : &*after;
}

Range Heap::part_of(Address start, std::uint64_t size) {
    const bool is_inside =
        is_in_heap_window(start) && start >= kHeapStart && start < ledger().limit;
    return {start, is_inside ? start + std::min(size, ledger().limit - start) : start};
}

void Heap::note_hole(Range range) {
    // A reader may look a little further than the address that it has asked about.
    for (Address at = range.start - abi::kPageSize;
         is_in_heap_window(at) && at < range.end + kMegabyte; at += kMegabyte)
        ledger().holes.set((at - kHeapWindow) / kMegabyte);
}

bool Heap::may_be_hole(Address address) {
    return ledger().holes[static_cast<std::uint32_t>(address) / kMegabyte];
}

VastBlocks& Heap::vast_blocks() {
    return ledger().vast_blocks;
}

Heap::Budgets& Heap::budgets() {
    return ledger().budgets;
}

}  // namespace branchfuzz::runtime::check
