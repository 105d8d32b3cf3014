#pragma once

#include "tracer/runtime/feed/socket/standstill.h"
#include "tracer/serve/dialogue.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::runtime {

/// What the feeds of all of a target's processes share. It lies in the channel.
struct FeedArea {
    /// How far a conversation has got. A snapshot puts it back.
    struct Progress {
        serve::Dialogue dialogue;
        bool has_begun = false;
        bool is_over = false;
        /// The process whose next call is to get our next step; else 0.
        pid_t speaker = 0;
        /// How long the target has been idle before its connection was open.
        std::int64_t waited = 0;
        serve::ListenerList listeners;
    };

    /// The call of --function. A snapshot puts it back.
    struct FunctionCall {
        bool has_buffer = false;
        /// Of the thread that has made it; 0 until one has.
        pid_t tid = 0;
        Address stack_pointer = 0;
        Address return_address = 0;
    };

    /// For a target that is started anew.
    void start(abi::Channel& channel) {
        progress = {};
        function = {};
        standstill.forget_processes();
        channel.conversation.size = 0;
    }

    Progress progress;
    FunctionCall function;
    Standstill::Shared standstill;
};

}  // namespace branchfuzz::runtime
