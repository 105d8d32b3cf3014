/// The calls that read and write. One that would block is made so that it cannot, and its thread
/// waits for the descriptor instead.
#pragma once

#include "tracer/runtime/kernel/descriptors/buffers.h"
#include "tracer/runtime/kernel/threads/thread.h"

namespace branchfuzz::runtime::descriptors {

/// read and readv, and write and writev.
long read(Call& call);
long write(Call& call);
/// The forms with an offset, which pipes and sockets do not have.
long read_at(Call& call);
long write_at(Call& call);

/// For a transfer that Linux has just said would block: gives EAGAIN if the guest has asked for
/// that, or if its socket's timeout has passed, and else waits for `events`.
long wait_until_ready(Call& call, short events);

/// What `transfer_all` does with one attempt's result: the call's own result, or nothing to go on.
std::optional<long> note_transfer(Call& call, Buffers& rest, short events, long result);

/// Calls `attempt(rest)` until all of `buffers` are transferred, and waits when it gives EAGAIN.
template <typename Attempt>
long transfer_all(Call& call, Buffers& buffers, short events, Attempt attempt) {
    buffers.drop_first(call.thread.wait.progress);
    for (;;) {
        if (const auto result = note_transfer(call, buffers, events, attempt(buffers)))
            return *result;
    }
}

}  // namespace branchfuzz::runtime::descriptors
