/// The runtime's side of abi/door.h.
#pragma once

#include "tracer/abi/door.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

/// Maps the door, which leads from the guest to `handler`. Refuses the run if it cannot.
void open_door(abi::Channel& channel, AddressSpace& space, Cpu::SignalHandler handler);

/// Puts `value` into the calling task's trace.
void say(abi::door::Word word, std::uint64_t value);

}  // namespace branchfuzz::runtime
