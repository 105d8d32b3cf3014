#pragma once

#include "tracer/runtime/feed/feed_area.h"
#include "tracer/runtime/kernel/run_state.h"
#include "tracer/runtime/main/packet_stream.h"
#include "tracer/runtime/main/start_up.h"
#include "tracer/runtime/translate/warm_up.h"

namespace branchfuzz::runtime {

/// The channel's `runtime_area`: what all of a target's processes share.
struct SharedArea {
    static SharedArea& of(abi::Channel& channel) {
        return *reinterpret_cast<SharedArea*>(channel.runtime_area.data());
    }

    SharedStream stream;
    RunState run;
    FeedArea feed;
    StartUp start_up;
    WarmUpNotes notes;
};

static_assert(sizeof(SharedArea) <= sizeof(abi::Channel::runtime_area));

}  // namespace branchfuzz::runtime
