#include "tracer/runtime/check/inspector.h"

namespace branchfuzz::runtime::check {

abi::MemoryError error_at(abi::MemoryError::Kind kind, Range range, Address near) {
    abi::MemoryError error{.kind = kind, .address = range.start, .size = range.size()};
    if (const HeapBlock* block = Heap::block_near(near)) {
        error.block = block->number;
        error.block_start = block->range().start;
        error.block_size = block->size;
        error.is_freed = block->is_freed;
        error.allocated_by = block->family;
    }
    return error;
}

std::optional<abi::MemoryError> judge_access(Address start, std::uint64_t size, bool writes,
                                             Address base) {
    using enum abi::MemoryError::Kind;
    const Range range = Heap::part_of(start, size);
    const Address bad = first_forbidden(range);
    if (bad == range.end) return std::nullopt;
    abi::MemoryError error = error_at(past_block, {start, start + size}, bad);
    const abi::MemoryError by_base = error_at(past_block, {start, start + size}, base);
    if (base - by_base.block_start < by_base.block_size &&
        bad - (by_base.block_start - kRedZone) < by_base.block_size + (2 * kRedZone))
        error = by_base;
    error.writes = writes;
    if (bad < error.block_start) {
        error.kind = before_block;
    } else if (error.is_freed && bad - error.block_start <= error.block_size) {
        error.kind = use_after_free;
    }
    return error;
}

void Inspector::report_lesser(Kind kind, Range range) const {
    if (heap.tracks_values()) report(error_at(kind, range, range.start));
}

void Inspector::report_misuse(Kind kind, Range origin) const {
    // An aligned load may pass the end of its block, unless the bytes from there then matter.
    const std::optional<abi::MemoryError> beyond = judge_access(origin.start, origin.size(), false);
    beyond && beyond->kind == Kind::past_block ? report(*beyond) : report_lesser(kind, origin);
}

std::uint64_t Inspector::access(Address start, std::uint64_t size, bool writes) const {
    const std::optional<abi::MemoryError> error = judge_access(start, size, writes);
    if (!error) return size;
    report(*error);
    return first_forbidden(Heap::part_of(start, size)) - start;
}

bool Inspector::use(Address start, std::uint64_t size, Kind kind) const {
    if (!heap.tracks_values()) return false;
    if (const Taint taint = is_following ? taints.first_in({start, start + size}) : Taint{})
        report_misuse(kind, taint.origin);
    Range range = Heap::part_of(start, size);
    range.end = first_forbidden(range);
    range.start = expose(range);
    if (range.size() == 0) return false;
    const Shade* const shades = shade_of(range.start);
    range.end =
        range.start + (std::find(shades, shades + range.size(), Shade::initialised) - shades);
    report_lesser(kind, range);
    return true;
}

void Inspector::use(Reg reg, Kind kind) const {
    if (is_following && taints.of(reg)) report_misuse(kind, taints.of(reg).origin);
}

void Inspector::write(Address start, std::uint64_t size) const {
    size = access(start, size, true);
    if (heap.tracks_values()) taints.forget({start, start + std::min(size, ~start)});
}

void Inspector::copy(Address to, Address from, std::uint64_t size) const {
    const std::uint64_t readable = access(from, size, false);
    const Range source{from, from + std::min({readable, access(to, size, true), ~from})};
    if (!heap.tracks_values()) return;
    const Range in_heap = Heap::part_of(from, source.size());
    // Stores to a stack in the heap are not seen, so no shade there can be trusted.
    if (is_in_heap_window(thread[Reg::rsp])) {
        taints.forget({to, to + source.size()});
    } else if (in_heap.size() != 0 && Heap::part_of(to, in_heap.size()).size() == in_heap.size()) {
        taints.forget_all_but_shades({to, to + source.size()});
        copy_shades(to, in_heap);
    } else if (is_following) {
        taints.copy(to, source);
    } else {
        settle(Heap::part_of(to, source.size()));
        expose(in_heap);
    }
}

}  // namespace branchfuzz::runtime::check
