/// What the native supervisor does so that a hardware trace can be read.
///
/// The kernel ends a stretch of trace, and names its thread, only when the thread leaves the core.
/// So the thread is made to leave it before each change that a decoder must place exactly.
#pragma once

#include "tracer/abi/channel.h"
#include "tracer/process/warden/filter.h"

namespace branchfuzz::warden {

/// With `filter`, a process and its descendants stop for their tracer before they map code,
/// execute a program or start a task, and cannot leave their core.
void stop_before_changes(Filter& filter);

/// Tells the reader that the thread which last ran takes a signal.
void note_signal(abi::Channel& channel, int signal);

}  // namespace branchfuzz::warden
