#include "tracer/runtime/kernel/threads/thread_calls.h"

#include <asm/prctl.h>
#include <linux/membarrier.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::threads {

long gettid(Call& call) {
    return call.thread.tid;
}

long set_tid_address(Call& call) {
    call.thread.tid_address = call.args[0];
    return call.thread.tid;
}

long set_robust_list(Call& call) {
    if (call.args[1] != sizeof(robust_list_head)) return -EINVAL;
    call.thread.robust_list = call.args[0];
    // Only Linux can release the locks of a child that is killed.
    if (call.kernel.facts().parent == 0 && call.thread.tid == call.thread.host->tid()) pass(call);
    return 0;
}

long get_robust_list(Call& call) {
    const Thread* const thread =
        call.number_at(0) == 0 ? &call.thread : call.kernel.scheduler().find(call.number_at(0));
    if (thread == nullptr) return -ESRCH;
    return answer(call.args[1], thread->robust_list,
                  answer(call.args[2], sizeof(robust_list_head)));
}

long sched_yield(Call& call) {
    let_next_process_start(call.kernel);
    Kernel& kernel = call.kernel;
    kernel.scheduler().yield(call.thread);
    if (kernel.space().is_shared() || kernel.run().processes.has_others())
        block_in_linux(kernel, {SYS_sched_yield, {}});
    return 0;
}

long arch_prctl(Call& call) {
    constexpr int kShadowStackCalls = 0x5000;
    switch (call.number_at(0)) {
        case ARCH_SET_FS:
            if (call.args[1] >> 47 != 0) return -EPERM;
            call.thread.guest_fs = call.args[1];
            return 0;
        case ARCH_GET_FS: return answer(call.args[1], call.thread.guest_fs);
        case ARCH_GET_GS: return answer(call.args[1], call.thread.guest_gs);
        case ARCH_SET_GS:
            if (call.args[1] >> 47 != 0) return -EPERM;
            call.kernel.cpu().set_gs(call.kernel, call.thread, call.args[1]);
            return 0;
        default: return call.number_at(0) >= kShadowStackCalls ? -EINVAL : pass(call);
    }
}

long sched_getaffinity(Call& call) {
    const long size = pass(call);
    if (size <= 0) return size;
    for (long at = 0; at < size; at += sizeof(std::uint64_t))
        write_guest(call.args[2] + at, std::uint64_t{at == 0 ? 1U : 0U});
    return size;
}

long sched_setaffinity(Call& call) {
    if (const long result = sys(SYS_sched_getscheduler, call.args[0]); result < 0) return result;
    std::array<std::uint8_t, 128> mask{};
    if (!read_guest(call.args[2], mask.data(), std::min<std::size_t>(call.args[1], mask.size())))
        return -EFAULT;
    return mask == decltype(mask){} ? -EINVAL : 0;
}

long getcpu(Call& call) {
    return reply(call.args[0], 0U, reply(call.args[1], 0U));
}

long membarrier(Call& call) {
    const int command = call.number_at(0);
    if (command == MEMBARRIER_CMD_QUERY) return pass(call);
    const long known = sys(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    return known < 0 ? known : (known & command) == command ? 0 : -EINVAL;
}

}  // namespace branchfuzz::runtime::threads
