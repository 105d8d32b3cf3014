#include "tracer/runtime/feed/function_feed.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// Whether an exception or a longjmp has left the frame at `frame`. A coroutine's switch has not,
/// so both stack pointers must be on the thread's own stack: the first one, at the top of memory,
/// or one that the C library has put below the thread's storage.
bool has_unwound(Thread& thread, Address frame) {
    constexpr std::uint64_t kDeepest = 8 << 20;
    const Address now = thread[Reg::rsp];
    const Address first_top = AddressSpace::slot_of(*thread.host).kernel->space().first_stack().end;
    Address own_top = 0;
    if (!read_guest(thread.guest_fs, own_top) || own_top != thread.guest_fs) own_top = 0;
    return std::ranges::any_of(std::array{first_top, own_top}, [&](Address top) {
        return frame < now && now < top && top - frame < kDeepest;
    });
}

}  // namespace

Feed::Passage FunctionFeed::passage_at(Waypoint point, Thread& thread) {
    if (call_.tid == 0)
        return point == Waypoint::function ? Passage::takes_input : Passage::nothing;
    if (settings_.has_until) return point == Waypoint::until ? Passage::ends_run : Passage::nothing;
    if (point == Waypoint::new_stack)
        return thread.tid == call_.tid && has_unwound(thread, call_.stack_pointer)
                   ? Passage::ends_run
                   : Passage::nothing;
    // A recursive call has the same return address, and a lower stack pointer.
    const bool has_returned = point == Waypoint::return_address && thread.tid == call_.tid &&
                              thread.pc == call_.return_address &&
                              thread[Reg::rsp] > call_.stack_pointer;
    return has_returned ? Passage::ends_run : Passage::nothing;
}

// The return address stays on the stack as it is, since exceptions and backtraces need it.
void FunctionFeed::prepare_passage(Kernel& kernel, Thread& thread) {
    if (!settings_.has_until && read_guest(thread[Reg::rsp], call_.return_address))
        kernel.cpu().watch_return(call_.return_address);
    if (!settings_.has_data() || std::exchange(call_.has_buffer, true)) return;
    if (!kernel.map_for_guest(thread, {settings_.buffer_start(), abi::kFunctionInputEnd}))
        serve::refuse(channel_, {"there is no memory for the function's input.\nRaise -m."});
}

void FunctionFeed::pass_input(Thread& thread) {
    call_.tid = thread.tid;
    call_.stack_pointer = thread[Reg::rsp];
    channel_.control.run.has_entered_function = true;
    if (!settings_.has_data()) return;
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    write_guest(settings_.input_start(input.size()), input.data(), input.size());
    settings_.pass(input.size(), thread.registers);
}

}  // namespace branchfuzz::runtime
