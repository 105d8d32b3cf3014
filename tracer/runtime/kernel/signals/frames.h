/// The frames that handlers run on. They are like Linux's, and hold the guest's own addresses.
#pragma once

#include <ucontext.h>

#include "tracer/runtime/kernel/signals/signals.h"

namespace branchfuzz::runtime {

/// Where a signal context keeps each general register.
constexpr std::array<int, 16> kContextSlots{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                            REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                            REG_R12, REG_R13, REG_R14, REG_R15};

/// Sets the thread's registers up to run the handler. Returns false if its stack has no room.
bool enter_handler(Thread& thread, const siginfo_t& info, const SignalAction& action);

/// Takes the registers back from the frame on top of the stack, and returns the mask that it holds.
/// Nothing if the frame cannot be read.
std::optional<std::uint64_t> leave_handler(Thread& thread);

// As sigaltstack has them.
stack_t describe_alternate_stack(Thread& thread);
long set_alternate_stack(Thread& thread, stack_t stack);

}  // namespace branchfuzz::runtime
