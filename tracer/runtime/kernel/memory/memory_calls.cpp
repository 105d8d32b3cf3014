#include "tracer/runtime/kernel/memory/memory_calls.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "tracer/abi/harness.h"
#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime::memory {
namespace {

Range range_in(const Call& call) {
    return Range::of_pages(call.args[0], call.args[1]);
}

/// Makes a call that changes what the `ranges` hold, unless they are the runtime's.
long change(Call& call, std::initializer_list<Range> ranges) {
    for (const Range range : ranges) {
        if (call.kernel.space().own_memory().overlaps(range)) return -ENOMEM;
    }
    const long result = pass(call);
    if (result == -EINVAL) return result;
    for (const Range range : ranges) call.kernel.cpu().forget_code(range);
    return result;
}

void forget_advice(Kernel& kernel, Range range) {
    kernel.space().layout().dropped_by_fork.remove(range);
    kernel.space().layout().wiped_by_fork.remove(range);
}

/// 0 if all of the call's range is mapped; else its error.
long check_mapped(const Call& call) {
    return sys(SYS_msync, call.args[0], call.args[1], MS_ASYNC);
}

long advise_for_fork(Call& call, RangeList& list, bool is_set) {
    if (const long result = check_mapped(call); result != 0) return result;
    if (list.is_nearly_full()) return -EAGAIN;
    is_set ? list.add(range_in(call)) : list.remove(range_in(call));
    return 0;
}

}  // namespace

long unmap(Kernel& kernel, Range range) {
    long result = 0;
    kernel.space().own_memory().for_each_gap(range, [&](Range part) {
        if (result == 0) result = sys(SYS_munmap, part.start, part.size());
        if (result == 0) kernel.cpu().forget_code(part);
    });
    if (result == 0) forget_advice(kernel, range);
    return result;
}

long brk(Call& call) {
    Range& heap = call.kernel.space().layout().heap;
    const Address wanted = call.args[0];
    const Address mapped_end = abi::page_ceil(heap.end);
    const Address wanted_end = abi::page_ceil(wanted);
    bool moves = wanted >= heap.start && wanted_end >= wanted;
    if (moves && wanted_end > mapped_end) {
        moves =
            !abi::failed(sys(SYS_mmap, mapped_end, wanted_end - mapped_end, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    } else if (moves) {
        unmap(call.kernel, {wanted_end, mapped_end});
    }
    if (moves) heap.end = wanted;
    return static_cast<long>(heap.end);
}

long mmap(Call& call) {
    const bool is_fixed = (call.args[3] & MAP_FIXED) != 0;
    const long result = is_fixed ? change(call, {range_in(call)}) : pass(call);
    if (abi::failed(result)) return result;
    if (is_fixed) forget_advice(call.kernel, range_in(call));
    if ((call.args[2] & PROT_EXEC) != 0)
        call.kernel.cpu().note_mapped_code(Range::of_pages(result, call.args[1]));
    return result;
}

long munmap(Call& call) {
    return call.args[1] == 0 ? -EINVAL : unmap(call.kernel, range_in(call));
}

long mremap(Call& call) {
    const Range range = range_in(call);
    const bool is_fixed = (call.args[3] & MREMAP_FIXED) != 0;
    const long result =
        change(call, {range, is_fixed ? Range::of_pages(call.args[4], call.args[2]) : range});
    if (abi::failed(result)) return result;
    forget_advice(call.kernel, range);
    call.kernel.cpu().note_moved(range.start, Range::of_pages(result, call.args[2]));
    return result;
}

long mprotect(Call& call) {
    if ((call.args[2] & PROT_EXEC) != 0) call.kernel.cpu().note_reprotected(range_in(call));
    return change(call, {range_in(call)});
}

bool discards(int advice) {
    constexpr int kDontNeedLocked = 24;
    return advice == MADV_DONTNEED || advice == kDontNeedLocked || advice == abi::kInstallGuard;
}

long madvise(Call& call) {
    if (call.kernel.space().own_memory().overlaps(range_in(call))) return -ENOMEM;
    MemoryLayout& layout = call.kernel.space().layout();
    switch (const int advice = call.number_at(2)) {
        case MADV_DONTFORK:
        case MADV_DOFORK:
            return advise_for_fork(call, layout.dropped_by_fork, advice == MADV_DONTFORK);
        case MADV_WIPEONFORK:
        case MADV_KEEPONFORK:
            return advise_for_fork(call, layout.wiped_by_fork, advice == MADV_WIPEONFORK);
        // Linux may ignore these. The first would lose pages by chance, and with the second a
        // snapshot would copy 2 MiB for each byte written.
        case MADV_FREE:
        case MADV_HUGEPAGE: return check_mapped(call);
        default: return discards(advice) ? change(call, {range_in(call)}) : pass(call);
    }
}

long shmat(Call& call) {
    if ((call.args[2] & (SHM_REMAP | SHM_EXEC)) == 0) return pass(call);
    shmid_ds segment{};
    sys(SYS_shmctl, call.args[0], IPC_STAT, &segment);
    const Range replaced = Range::of_pages(abi::page_floor(call.args[1]), segment.shm_segsz);
    const long result = (call.args[2] & SHM_REMAP) != 0 ? change(call, {replaced}) : pass(call);
    if (!abi::failed(result) && (call.args[2] & SHM_EXEC) != 0)
        call.kernel.cpu().note_mapped_code(Range::of_pages(result, segment.shm_segsz));
    return result;
}

long shmdt(Call& call) {
    return change(call, {Range::of_pages(call.args[0], 1)});
}

long lock(Call& call) {
    if (call.number == SYS_mlockall || call.number == SYS_munlockall) return 0;
    call.args[1] += call.args[0] % abi::kPageSize;
    call.args[0] = abi::page_floor(call.args[0]);
    return check_mapped(call);
}

long refuse_unguarded(Call& call) {
    serve::refuse(call.kernel.channel(), {abi::kGuardsExhausted});
}

void follow_fork_advice(Kernel& kernel) {
    MemoryLayout& layout = kernel.space().layout();
    for (const Range range : layout.wiped_by_fork.ranges()) {
        sys(SYS_madvise, range.start, range.size(), MADV_DONTNEED);
        note_guest_write(range.start, 0, range.size());
    }
    while (!layout.dropped_by_fork.ranges().empty()) {
        const Range range = layout.dropped_by_fork.ranges().back();
        layout.dropped_by_fork.remove(range);
        unmap(kernel, range);
    }
}

}  // namespace branchfuzz::runtime::memory
