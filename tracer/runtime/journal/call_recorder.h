#pragma once

#include "tracer/runtime/journal/input_origins.h"
#include "tracer/runtime/journal/memory_recorder.h"

namespace branchfuzz::runtime::journal {

/// Writes down what Linux does to the guest's memory in a system call. The call's row tells most of
/// it. Any other argument may be a pointer too, so what that points to is compared afterwards.
class CallRecorder {
public:
    CallRecorder(Journal& journal, MemoryRecorder& memory) : journal_(journal), memory_(memory) {}

    void clear() { origins_.clear(); }
    void note_call(const Call& call);
    /// A change to memory is no longer known to be a call's.
    void note_guest_runs() { watched_.clear(); }
    /// `call` has the arguments as the guest gave them.
    void note_result(const Call& call, long result);

private:
    struct Watched {
        Address start;
        std::size_t size;
        std::array<std::uint8_t, 1024> bytes;
    };

    void note_changes();
    void note_outputs(const Call& call, long result);

    Journal& journal_;
    MemoryRecorder& memory_;
    Table<Watched, 6> watched_;
    InputOrigins origins_;
};

}  // namespace branchfuzz::runtime::journal
