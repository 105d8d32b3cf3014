#pragma once

#include "engine/crash/code_guide.h"

namespace branchfuzz {

/// One frame of a CallStack.
struct ActiveCall : StackFrame {
    /// Outside, unless it is a call.
    Location returns_to{};
    /// For a call: it came straight after a check of the stack protector's canary.
    bool after_canary_check = false;
    /// For a signal: it came while the thread was in code that is not covered.
    bool was_outside = false;
    /// The last conditional branch or indirect jump of the calling function, if it has made one.
    Edge decision{};
};

/// The innermost of a thread's calls, the innermost first.
using InnerCalls = std::vector<ActiveCall>;

InnerCalls innermost_of(std::span<const ActiveCall> frames);

/// Remembers where a thread's exception was first thrown, for as long as it is unwinding or being
/// handled. One that a handler throws, anew or again, is a part of the first.
class FirstThrow {
public:
    /// Unwinding has come to a function, and leaves `depth` of the `frames`.
    void on_landing(std::span<const ActiveCall> frames, std::size_t depth);
    void on_call(CodeGuide::ExceptionRole role);
    /// A function has returned, and leaves so many frames.
    void on_return(std::size_t depth) {
        if (depth < depth_ && !calls_.empty()) finish();
    }
    /// A pointer to an exception may have gone from that thread to this one.
    void follow(FirstThrow& other) {
        if (!other.last_caught_.empty() && &other != this)
            last_caught_ = std::exchange(other.last_caught_, {});
    }

    /// Empty if there is no such exception, or if it has not left the function that threw it.
    [[nodiscard]] const InnerCalls& calls() const { return calls_; }

private:
    void finish();

    InnerCalls calls_;
    InnerCalls last_caught_;
    std::size_t depth_ = 0;
    int handlers_ = 0;
    bool is_unwinding_ = false;
};

}  // namespace branchfuzz
