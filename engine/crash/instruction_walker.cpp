#include "engine/crash/instruction_walker.h"

#include <algorithm>
#include <csignal>

namespace branchfuzz {

WalkedCode InstructionWalker::on_branch(const Branch& branch) {
    const std::optional<WalkedCode> walked =
        code_between(std::exchange(thread_->next, branch.to), branch.from, true);
    return walked ? *walked : code_from(branch.from);
}

WalkedCode InstructionWalker::on_event(const Event& event) {
    switch (event.kind) {
        case Event::Kind::thread:
            thread_id_ = event.number;
            thread_ = &threads_[thread_id_];
            break;
        case Event::Kind::gap: *thread_ = {}; break;
        case Event::Kind::entered: return on_entered(event.location);
        case Event::Kind::signal:
            if (static_cast<int>(event.number) == record_.outcome.crash.signal)
                return up_to_crash();
            break;
    }
    return {};
}

WalkedCode InstructionWalker::finish() {
    if (record_.crashed()) return up_to_crash();
    WalkedCode rest = code_from(std::exchange(thread_->next, {}));
    const auto call = std::ranges::find(rest.instructions, true, &Instruction::is_system_call);
    if (call == rest.instructions.end()) return {};
    rest.instructions = {rest.instructions.begin(), call + 1};
    return rest;
}

// The trace does not say where a signal came, so the instructions before it are told on the return.
WalkedCode InstructionWalker::on_entered(Location location) {
    const Location earlier = std::exchange(thread_->next, location);
    if (const std::optional<WalkedCode> walked = code_between(earlier, location, false))
        return *walked;
    if (!earlier.is_outside()) {
        thread_->interrupted = earlier;
    } else if (const auto walked = code_between(thread_->interrupted, location, false)) {
        thread_->interrupted = {};
        return *walked;
    }
    return {};
}

WalkedCode InstructionWalker::up_to_crash() {
    const Crash& crash = record_.outcome.crash;
    if (!record_.crashed() || thread_id_ != record_.ending.thread) return {};
    // After a trap or a system call, the pc is that of the next instruction.
    const bool pc_has_run = crash.is_fault && crash.signal != SIGTRAP;
    const std::optional<WalkedCode> walked =
        code_between(thread_->next, crash.location, pc_has_run);
    if (walked) thread_->next = {};
    return walked.value_or(WalkedCode{});
}

WalkedCode InstructionWalker::code_from(Location start) {
    if (start.is_outside()) return {};
    const std::uint32_t number = starts_.intern(start);
    if (number == code_.size())
        code_.push_back(straight_code(guide_.image_of(start), start.offset));
    return {start.module, code_[number]};
}

std::optional<WalkedCode> InstructionWalker::code_between(Location start, Location stop,
                                                          bool with_stop) {
    if (start.module != stop.module) return std::nullopt;
    const std::span<const Instruction> code = code_from(start).instructions;
    const auto at = std::ranges::lower_bound(code, stop.offset, {}, &Instruction::offset);
    if (at == code.end() || at->offset != stop.offset) return std::nullopt;
    return WalkedCode{start.module, {code.begin(), at + (with_stop ? 1 : 0)}};
}

}  // namespace branchfuzz
