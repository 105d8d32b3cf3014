#include "tracer/runtime/guest/memory_calls.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include <cerrno>
#include <mutex>

namespace branchfuzz::runtime {
namespace {

long pass(const Syscall& call) {
    const auto& args = call.args;
    return sys(call.number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

/// Makes a call that changes what the `ranges` hold, unless they are the runtime's.
long change(Runtime& runtime, const Syscall& call, std::initializer_list<Range> ranges) {
    for (const Range range : ranges) {
        if (runtime.own_memory_in(range).size() != 0) return -ENOMEM;
    }
    const long result = pass(call);
    if (result == -EINVAL) return result;
    for (const Range range : ranges) runtime.translator.regions().close(range);
    return result;
}

long unmap_around_runtime(Runtime& runtime, Range range) {
    if (range.size() == 0) return -EINVAL;
    while (range.size() != 0) {
        const Range own = runtime.own_memory_in(range);
        if (own.start > range.start) {
            const Syscall call{SYS_munmap, {range.start, own.start - range.start}};
            const long result = change(runtime, call, {{range.start, own.start}});
            if (result != 0) return result;
        }
        range.start = own.end;
    }
    return 0;
}

long move_break(Runtime& runtime, Address wanted) {
    Range& heap = runtime.heap;
    const Address mapped_end = abi::page_ceil(heap.end);
    const Address wanted_end = abi::page_ceil(wanted);
    bool moved = wanted >= heap.start && wanted_end >= wanted;
    if (moved && wanted_end > mapped_end) {
        moved =
            !abi::failed(sys(SYS_mmap, mapped_end, wanted_end - mapped_end, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    } else if (moved && wanted_end < mapped_end) {
        unmap_around_runtime(runtime, {wanted_end, mapped_end});
    }
    if (moved) heap.end = wanted;
    return static_cast<long>(heap.end);
}

Range attached_range(const Syscall& call) {
    shmid_ds segment{};
    sys(SYS_shmctl, call.args[0], IPC_STAT, &segment);
    return Range::of_pages(abi::page_floor(call.args[1]), segment.shm_segsz);
}

}  // namespace

long do_resource_limit(const Runtime& runtime, const Syscall& call) {
    const auto& args = call.args;
    const bool names_process = call.number == SYS_prlimit64;
    const auto resource = static_cast<int>(args[names_process ? 1 : 0]);
    if (resource != RLIMIT_AS && resource != RLIMIT_DATA) return pass(call);
    const Address wanted = names_process ? args[2] : call.number == SYS_setrlimit ? args[1] : 0;
    const Address previous = names_process ? args[3] : call.number == SYS_getrlimit ? args[1] : 0;

    // An allowance for the runtime's program and libraries keeps the sum the same after an execve.
    const std::uint64_t own = runtime.cache.reserved_size() + (5 << 20);
    std::array<rlim_t, 2> limits{};
    std::array<rlim_t, 2> old{};
    if (wanted != 0 && !read_guest(wanted, limits)) return -EFAULT;
    for (rlim_t& limit : limits) limit = limit > RLIM_INFINITY - own ? RLIM_INFINITY : limit + own;
    const long result = sys(SYS_prlimit64, names_process ? args[0] : 0, resource,
                            wanted != 0 ? &limits : nullptr, &old);
    if (result != 0) return result;
    for (rlim_t& limit : old) limit -= limit == RLIM_INFINITY ? 0 : std::min(limit, own);
    return previous == 0 || write_guest(previous, old) ? 0 : -EFAULT;
}

long do_memory_call(Runtime& runtime, const Syscall& call) {
    const std::scoped_lock held(runtime.lock);
    const auto& args = call.args;
    const Range range = Range::of_pages(args[0], args[1]);
    switch (call.number) {
        case SYS_brk: return move_break(runtime, args[0]);
        case SYS_mmap:
            return (args[3] & MAP_FIXED) != 0 ? change(runtime, call, {range}) : pass(call);
        case SYS_munmap: return unmap_around_runtime(runtime, range);
        case SYS_mprotect:
        case SYS_pkey_mprotect:
            if ((args[2] & PROT_EXEC) != 0) runtime.translator.regions().note_reprotected(range);
            return change(runtime, call, {range});
        case SYS_mremap: {
            const bool fixed = (args[3] & MREMAP_FIXED) != 0;
            return change(runtime, call,
                          {range, fixed ? Range::of_pages(args[4], args[2]) : range});
        }
        case SYS_madvise:
            if (args[2] == MADV_DONTNEED) return change(runtime, call, {range});
            return runtime.own_memory_in(range).size() != 0 ? -ENOMEM : pass(call);
        case SYS_shmat:
            return (args[2] & SHM_REMAP) != 0 ? change(runtime, call, {attached_range(call)})
                                              : pass(call);
        case SYS_shmdt: return change(runtime, call, {Range::of_pages(args[0], 1)});
        default: return pass(call);
    }
}

}  // namespace branchfuzz::runtime
