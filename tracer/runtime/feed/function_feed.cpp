#include "tracer/runtime/feed/function_feed.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {

Feed::Passage FunctionFeed::passage_at(Waypoint point, Thread& thread) {
    if (call_.tid == 0)
        return point == Waypoint::function ? Passage::takes_input : Passage::nothing;
    if (settings_.has_until) return point == Waypoint::until ? Passage::ends_run : Passage::nothing;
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
