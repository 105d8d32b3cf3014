#pragma once

#include <map>

#include "engine/crash/code_guide.h"
#include "engine/crash/instruction.h"

namespace branchfuzz {

/// Instructions that follow each other. They stay valid for as long as their InstructionWalker
/// lives.
struct WalkedCode {
    [[nodiscard]] Location place_of(const Instruction& instruction) const {
        return {module, instruction.offset};
    }

    ModuleId module = ModuleId::none;
    std::span<const Instruction> instructions;
};

/// Works out from a record's branches and events which instructions ran between them. It is told
/// each in order, and answers with the instructions that this one shows to have run.
class InstructionWalker {
public:
    InstructionWalker(CodeGuide& guide, const CrashRecord& record)
        : guide_(guide), record_(record) {}

    /// Up to and with the branch.
    WalkedCode on_branch(const Branch& branch);
    /// At the signal of the crash, up to and with the instruction that faulted.
    WalkedCode on_event(const Event& event);
    /// At the end of the trace: up to the crash, or the system call that ended the run.
    WalkedCode finish();

private:
    struct Thread {
        /// The next instruction; outside if that is not covered or not known.
        Location next;
        /// What `next` was when a handler was entered.
        Location interrupted;
    };

    WalkedCode code_from(Location start);
    /// Nothing unless straight code leads from `start` to `stop`.
    std::optional<WalkedCode> code_between(Location start, Location stop, bool with_stop);
    WalkedCode on_entered(Location location);
    WalkedCode up_to_crash();

    CodeGuide& guide_;
    const CrashRecord& record_;
    std::map<std::uint32_t, Thread> threads_;
    std::uint32_t thread_id_ = 0;
    Thread* thread_ = &threads_[0];
    DenseIndex<Location> starts_;
    std::vector<std::vector<Instruction>> code_;
};

}  // namespace branchfuzz
