#include "tracer/runtime/kernel/snapshot/mappings.h"

#include <sys/mman.h>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/memory/memory_calls.h"

namespace branchfuzz::runtime {
namespace {

using abi::kPageSize;

constexpr int kWritable = PROT_READ | PROT_WRITE;
constexpr std::size_t kMapStep = PageMap::kMostPages * kPageSize;

/// Linux may refuse a range that holds several mappings, so the pieces are found by halving.
bool move(Range from, Address to, int flags) {
    for (std::uint64_t size = from.size(); from.size() != 0;) {
        const long result =
            sys(SYS_mremap, from.start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | flags, to);
        if (result == -EFAULT && size > kPageSize) {
            size = abi::page_floor(size / 2);
            continue;
        }
        if (abi::failed(result)) return false;
        from.start += size;
        to += size;
        size = from.size();
    }
    return true;
}

}  // namespace

int protection_of(const serve::Mapping& mapping) {
    return (mapping.readable ? PROT_READ : 0) | (mapping.writable ? PROT_WRITE : 0) |
           (mapping.executable ? PROT_EXEC : 0);
}

bool Mappings::add(const serve::Mapping& mapping, Range part) {
    if (old_.is_full()) return false;
    const bool is_stack = mapping.path == "[stack]";
    const Old& old = old_.add({.range = part,
                               .protection = protection_of(mapping),
                               .is_anonymous = !mapping.path.starts_with('/'),
                               .is_shared = mapping.shared,
                               .is_immovable = is_stack || mapping.path.starts_with("[v")});
    if (is_stack) stack_start_ = part.start;
    constexpr std::uint64_t kVast = std::uint64_t{4} << 30;
    if (part.size() >= kVast && old.protection == kWritable && old.is_anonymous && !old.is_shared)
        return add_vast(part);
    // The translator asks whether code is writable, and a stack grows with its lowest page's
    // rights.
    return !mapping.writable || mapping.shared ||
           pages_.add(part, old.protection == kWritable && !is_stack);
}

bool Mappings::add_vast(Range range) {
    // Runs will write just after what is in use, and to copy a page back is quicker than a fault.
    constexpr std::uint64_t kMargin = 4 << 20;
    while (range.size() != 0) {
        const std::optional<Range> used = find_first_used(range);
        if (!used || blank_.is_full()) return pages_.add(range, true);
        const Address start = used->size() != 0 ? used->start : range.end;
        const Address end = std::min(std::max(start, used->end) + kMargin, range.end);
        if (start != range.start) blank_.add({range.start, start});
        if (!pages_.add({start, end}, true)) return false;
        range.start = end;
    }
    return true;
}

std::span<const Mappings::Old> Mappings::overlapping(Range range) const {
    const Old* const first = std::ranges::partition_point(
        old_, [&](const Old& old) { return old.range.end <= range.start; });
    return {first, std::partition_point(first, old_.end(), [&](const Old& old) {
                return old.range.start < range.end;
            })};
}

/// Calls `visit(old, part)` for what is still in `range` of each old mapping, until that gives
/// false.
template <typename Visit>
bool Mappings::for_each_original(Range range, Visit visit) {
    for (const Old& old : overlapping(range)) {
        Range rest = intersection(old.range, range);
        for (Range part; (part = vacated_.first_gap(rest)).size() != 0; rest.start = part.end) {
            if (!visit(old, part)) return false;
        }
    }
    return true;
}

bool Mappings::park(const Old& old, Range part, Left left) {
    // At the same offset in a huge page, whole page tables are moved.
    constexpr std::uint64_t kHugePage = 2 << 20;
    Address place = next_place_ + kPageSize;
    if (part.size() >= kHugePage) place += (part.start - place) % kHugePage;
    // A new fork costs less than a larger copy.
    constexpr std::uint64_t kMostCopied = 16 << 20;
    if (left == Left::copy && part.size() > kMostCopied) return false;
    if (old.is_immovable || parked_.is_full() || place + part.size() > Arena::kParking.end)
        return false;

    left == Left::nothing ? pages_.note_leaving(part) : void(pages_.warm(part));
    if (!move(part, place, left == Left::nothing ? 0 : MREMAP_DONTUNMAP)) return false;
    next_place_ = place + part.size();
    vacated_.add(part);
    const Parked& parked = parked_.add({part, place});
    return left != Left::copy || fill_from(old, parked);
}

bool Mappings::park_all(Range range, Left left) {
    return for_each_original(range, [&](const Old& old, Range part) {
        return (left == Left::blank && old.is_shared) || park(old, part, left);
    });
}

/// Leaves the copy writable.
bool Mappings::fill_from(const Old& old, const Parked& parked) {
    const Range home = parked.home;
    // A new mapping is in one piece, as the guest believes this to be.
    const long result = old.is_anonymous
                            ? sys(SYS_mmap, home.start, home.size(), kWritable,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0)
                            : sys(SYS_mprotect, home.start, home.size(), kWritable);
    if ((old.protection & PROT_READ) == 0 || reprotected_.overlaps(home)) {
        reprotected_.add(home);
        sys(SYS_mprotect, parked.place, home.size(), PROT_READ);
    }
    for (std::uint64_t at = 0; at < home.size(); at += kMapStep) {
        const Address from = parked.place + at;
        const Range step{from, from + std::min(kMapStep, home.size() - at)};
        for_each_run(pages_.map().filled(step), [&](std::size_t first, std::size_t count) {
            read_guest(from + (first * kPageSize),
                       reinterpret_cast<void*>(home.start + at + (first * kPageSize)),
                       count * kPageSize);
        });
    }
    return !abi::failed(result);
}

bool Mappings::unpark_from(std::size_t first) {
    bool are_back = true;
    for (const Parked& parked : std::span(parked_).subspan(first)) {
        are_back = move({parked.place, parked.place + parked.home.size()}, parked.home.start, 0) &&
                   are_back;
        vacated_.remove(parked.home);
    }
    parked_.erase(parked_.begin() + first, parked_.end());
    return are_back;
}

bool Mappings::is_blank(Range range) const {
    for (; range.start < range.end; range.start += kMapStep) {
        if (pages_.map().filled({range.start, std::min(range.end, range.start + kMapStep)}) != 0)
            return false;
    }
    return true;
}

bool Mappings::prepare_to_protect(Range range, std::uint64_t protection) {
    if ((protection & ~std::uint64_t{kWritable | PROT_EXEC}) != 0) return false;
    pages_.warm(range);
    return for_each_original(range, [&](const Old& old, Range part) {
        if ((protection & ~old.protection & PROT_WRITE) != 0) {
            if (old.is_shared) return false;
            for (Range rest = part, gap; (gap = filled_.first_gap(rest)).size() != 0;
                 rest.start = gap.end) {
                if (is_blank(gap)) {
                    filled_.add(gap);
                } else if (!park(old, gap, Left::copy)) {
                    return false;
                }
            }
        }
        reprotected_.add(part);
        return true;
    });
}

bool Mappings::prepare_to_remap(const Call& call) {
    const Range range = Range::of_pages(call.args[0], call.args[1]);
    const bool is_copied = for_each_original(range, [&](const Old& old, Range part) {
        return !old.is_shared && old.protection == kWritable && !reprotected_.overlaps(part) &&
               park(old, part, Left::copy);
    });
    return is_copied && ((call.args[3] & MREMAP_FIXED) == 0 || call.args[4] % kPageSize != 0 ||
                         park_all(Range::of_pages(call.args[4], call.args[2]), Left::nothing));
}

bool Mappings::prepare_to_advise(Range range, int advice) {
    constexpr int kPopulateWrite = 23;
    if (advice >= abi::kInstallGuard)
        return for_each_original(range, [](const Old&, Range) { return false; });
    if (advice == kPopulateWrite) pages_.warm(range);
    return !memory::discards(advice) || park_all(range, Left::blank);
}

bool Mappings::prepare_for(const Call& call) {
    const Range heap = call.kernel.space().layout().heap;
    parked_before_ = parked_.size();
    heap_end_ = abi::page_ceil(heap.end);
    if (added_.is_nearly_full() || reprotected_.is_nearly_full() || filled_.is_nearly_full())
        return false;
    if (call.number == SYS_brk) {
        const Address wanted = call.args[0];
        return wanted < heap.start || wanted >= heap.end ||
               park_all({abi::page_ceil(wanted), heap_end_}, Left::nothing);
    }
    if (call.number == SYS_mmap && (call.args[3] & (MAP_FIXED | MAP_GROWSDOWN)) != MAP_FIXED)
        return (call.args[3] & MAP_GROWSDOWN) == 0;

    // Linux refuses these.
    const Range range = Range::of_pages(call.args[0], call.args[1]);
    if (range.start % kPageSize != 0 || range.end >> 47 != 0) return true;
    switch (call.number) {
        case SYS_mprotect: return prepare_to_protect(range, call.args[2]);
        case SYS_mremap: return prepare_to_remap(call);
        case SYS_madvise: return prepare_to_advise(range, call.number_at(2));
        default: return park_all(range, Left::nothing);
    }
}

void Mappings::note_result(const Call& call, long result) {
    if (abi::failed(result)) {
        if (call.number != SYS_mmap && call.number != SYS_mremap) return;
        for (const Parked& parked : std::span(parked_).subspan(parked_before_))
            pages_.note_return(parked.home);
        unpark_from(parked_before_);
        return;
    }
    const Range given = Range::of_pages(call.args[0], call.args[1]);
    if (call.number == SYS_brk) {
        const Address end = abi::page_ceil(result);
        end > heap_end_ ? added_.add({heap_end_, end}) : added_.remove({end, heap_end_});
    } else if (call.number == SYS_munmap) {
        added_.remove(given);
    } else if (call.number == SYS_mmap || call.number == SYS_mremap) {
        added_.add(Range::of_pages(result, call.args[call.number == SYS_mmap ? 1 : 2]));
    }
}

bool Mappings::restore(Kernel& kernel) {
    for (const Range range : added_.ranges()) {
        sys(SYS_munmap, range.start, range.size());
        kernel.cpu().forget_code(range);
    }
    for (const Parked& parked : parked_) {
        kernel.cpu().forget_code(parked.home);
        pages_.note_return(parked.home);
    }
    bool is_restored = unpark_from(0);
    for (const Range range : filled_.ranges())
        sys(SYS_madvise, range.start, range.size(), MADV_DONTNEED);
    for (const Range range : blank_) sys(SYS_madvise, range.start, range.size(), MADV_DONTNEED);
    for (const Range range : reprotected_.ranges()) {
        kernel.cpu().forget_code(range);
        for (const Old& old : overlapping(range)) {
            const Range part = intersection(old.range, range);
            is_restored =
                sys(SYS_mprotect, part.start, part.size(), old.protection) == 0 && is_restored;
        }
    }
    added_.clear();
    filled_.clear();
    reprotected_.clear();
    next_place_ = Arena::kParking.start;
    return is_restored;
}

void Mappings::shrink_stack() const {
    // Linux keeps a gap below a stack, so whatever adjoins it is part of it.
    Address start = stack_start_;
    for (std::uint64_t step = kPageSize; step >= kPageSize;) {
        const bool is_mapped = sys(SYS_msync, start - step, step, MS_ASYNC) == 0;
        if (is_mapped) start -= step;
        step = is_mapped ? step * 2 : step / 2;
    }
    if (start != stack_start_) sys(SYS_munmap, start, stack_start_ - start);
}

void Mappings::abandon() {
    if (!parked_.empty())
        sys(SYS_munmap, Arena::kParking.start, next_place_ - Arena::kParking.start);
    parked_.clear();
}

}  // namespace branchfuzz::runtime
