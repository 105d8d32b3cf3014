#pragma once

#include <optional>

#include "tracer/runtime/snapshot/call_effects.h"
#include "tracer/runtime/snapshot/descriptors.h"
#include "tracer/runtime/snapshot/pages.h"

namespace branchfuzz::runtime {

/// A guest of one thread as it was before some system call, and the way back there.
class Snapshot {
public:
    /// In the server. False if the guest has a descriptor that runs cannot share.
    bool capture(Runtime& runtime, const Thread& thread);
    /// In a fork of the server. False if it cannot be restored.
    bool start(Thread& thread);
    /// Closes this object's descriptors: the process will not be restored.
    void abandon();

    /// Carries out a call that needs care, or gets ready for one that is carried out as usual.
    struct Verdict {
        bool can_undo = true;
        std::optional<long> result{};
    };
    Verdict prepare_for(Runtime& runtime, const Syscall& call, Effect effect);
    /// False if the call's result cannot be undone.
    bool note_result(Effect effect, long result);
    [[nodiscard]] bool has_changed_files() const { return changed_files_; }

    /// False if the process has to end instead.
    bool restore(Runtime& runtime, Thread& thread);

private:
    void restore_signals(Thread& thread);

    bool fits_ = false;
    Mappings mappings_;
    Pages pages_;
    Descriptors descriptors_;

    Address pc_ = 0;
    std::uint64_t flags_ = 0;
    Address fs_ = 0;
    abi::Registers registers_{};
    VectorState vectors_{};
    serve::HandledCrash handled_crash_;
    SignalActions actions_{};
    std::uint64_t blocked_ = 0;
    stack_t alternate_stack_{};

    // What the run has changed.
    std::uint64_t changed_actions_ = 0;
    std::optional<long> umask_;
    bool changed_files_ = false;
};

}  // namespace branchfuzz::runtime
