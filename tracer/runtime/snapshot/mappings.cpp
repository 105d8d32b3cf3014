#include "tracer/runtime/snapshot/mappings.h"

#include <sys/mman.h>

#include <cstring>

#include "tracer/runtime/guest/memory_calls.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kMostMappings = 1 << 15;

bool is_hint(std::uint64_t advice) {
    return advice <= MADV_WILLNEED || advice == MADV_HUGEPAGE || advice == MADV_NOHUGEPAGE ||
           advice == MADV_DONTDUMP;
}

}  // namespace

bool Mappings::capture(Runtime& runtime) {
    const std::span<Old> room = runtime.cache.make_array<Old>(kMostMappings);
    // The first stands for the start of the address space, so that every gap follows one.
    std::size_t count = 1;
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        // The kernel merges the guest's mappings with the runtime's.
        for (Range rest{mapping->start, mapping->end}; rest.size() != 0;) {
            if (count == room.size()) return false;
            const Range own = runtime.own_memory_in(rest);
            const bool is_own = own.start == rest.start;
            const Range part = is_own ? own : Range{rest.start, own.start};
            room[count++] = {.range = part,
                             .protection = (mapping->readable ? PROT_READ : 0) |
                                           (mapping->writable ? PROT_WRITE : 0),
                             .holds_state = !is_own && mapping->writable,
                             .is_anonymous = !mapping->path.starts_with('/'),
                             .is_stack = mapping->path == "[stack]",
                             .is_fixed = is_own || mapping->executable};
            rest.start = part.end;
        }
    }
    old_ = room.first(count);
    with_new_ = runtime.cache.make_array<Old*>(count);
    protected_ = runtime.cache.make_array<Old*>(count);
    heap_ = runtime.heap;
    return true;
}

std::optional<long> Mappings::perform(Runtime& runtime, const Syscall& call) {
    const auto& args = call.args;
    if (call.number == SYS_brk) return move_break(runtime, args[0]);
    const bool is_map = call.number == SYS_mmap;
    const bool is_remap = call.number == SYS_mremap;
    if ((is_remap && (args[3] & ~MREMAP_MAYMOVE) != 0) ||
        (is_map && (args[3] & MAP_GROWSDOWN) != 0))
        return std::nullopt;

    const Range range = Range::of_pages(args[0], args[1]);
    if ((is_map && (args[3] & MAP_FIXED) == 0) || overlapping(range).empty()) {
        const long result = do_memory_call(runtime, call);
        if ((is_map || is_remap) && !abi::failed(result))
            note_new(Range::of_pages(result, args[is_map ? 1 : 2]));
        return result;
    }
    if (call.number == SYS_mprotect) return protect_old(range, static_cast<int>(args[2]));
    if (call.number == SYS_munmap) return protect_old(range, PROT_NONE);
    if (call.number == SYS_madvise && is_hint(args[2])) return 0;
    if (is_map && args[2] == PROT_NONE && give_back(range)) return args[0];
    return std::nullopt;
}

/// The usual way to give memory back and keep its addresses. It holds zeroes if it is used again.
bool Mappings::give_back(Range range) {
    constexpr std::size_t kMostCleared = 4 << 20;
    if (range.size() > kMostCleared || !protect_old(range, PROT_READ | PROT_WRITE)) return false;
    std::memset(reinterpret_cast<void*>(range.start), 0, range.size());
    return protect_old(range, PROT_NONE).has_value();
}

std::span<Mappings::Old> Mappings::overlapping(Range range) const {
    const auto first = std::ranges::partition_point(
        old_, [&](const Old& old) { return old.range.end <= range.start; });
    return {first, std::find_if(first, old_.end(),
                                [&](const Old& old) { return old.range.start >= range.end; })};
}

std::optional<long> Mappings::protect_old(Range range, int protection) {
    const std::span<Old> affected = overlapping(range);
    for (const Old& old : affected) {
        if (old.is_fixed || (protection & ~old.protection) != 0) return std::nullopt;
    }
    if (affected.size() > protected_.size() - protected_count_) return std::nullopt;
    for (Old& old : affected) {
        if (protected_count_ == 0 || protected_[protected_count_ - 1] != &old)
            protected_[protected_count_++] = &old;
    }
    const long result = sys(SYS_mprotect, range.start, range.size(), protection);
    return result == 0 ? std::optional(result) : std::nullopt;
}

long Mappings::move_break(Runtime& runtime, Address wanted) {
    Range& heap = runtime.heap;
    // The old pages stay, and are cleared as if they had been given back.
    const Address old_end = abi::page_ceil(heap_.end);
    const Address used_end = abi::page_ceil(heap.end);
    const Address was = std::exchange(heap.end, std::max(heap.end, old_end));
    const bool is_valid = wanted >= heap.start;
    if (is_valid) do_memory_call(runtime, {SYS_brk, {std::max(wanted, old_end)}});
    if (!is_valid || heap.end < wanted) {
        heap.end = was;
    } else if (wanted <= old_end) {
        const Address kept_end = abi::page_ceil(heap.end = wanted);
        if (kept_end < used_end)
            std::memset(reinterpret_cast<void*>(kept_end), 0,
                        std::min(used_end, old_end) - kept_end);
    } else {
        note_new({old_end, abi::page_ceil(wanted)});
    }
    return static_cast<long>(heap.end);
}

void Mappings::note_new(Range range) {
    Old& before = *(std::ranges::partition_point(
                        old_, [&](const Old& old) { return old.range.end <= range.start; }) -
                    1);
    Range& used = before.used_after;
    if (used.size() == 0) {
        with_new_[with_new_count_++] = &before;
        used = range;
    }
    used = {std::min(used.start, range.start), std::max(used.end, range.end)};
}

void Mappings::restore(Runtime& runtime) {
    for (Old* old : with_new_.first(std::exchange(with_new_count_, 0))) {
        const Range used = std::exchange(old->used_after, {});
        do_memory_call(runtime, {SYS_munmap, {used.start, used.size()}});
    }
    for (const Old* old : protected_.first(std::exchange(protected_count_, 0)))
        sys(SYS_mprotect, old->range.start, old->range.size(), old->protection);
    runtime.heap = heap_;
}

}  // namespace branchfuzz::runtime
