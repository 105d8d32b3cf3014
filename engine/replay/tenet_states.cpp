#include "engine/replay/tenet_states.h"

#include <fmt/ranges.h>

#include <ranges>

#include "engine/cause/history_code.h"
#include "engine/crash/instruction_walker.h"
#include "engine/replay/address_plan.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using Logged = FlowRecord::Kind;

const History::LoadedModule* covered_at(const History& history, std::uint64_t address) {
    const History::LoadedModule* const module = history.module_at(address);
    return module != nullptr && module->is_covered ? module : nullptr;
}

class StateLines {
public:
    StateLines(const Replay& replay, std::uint32_t thread, Output& out)
        : history_(*replay.history), wanted_(thread), out_(out) {
        const AddressPlan plan(replay);
        for (const History::LoadedModule& module : history_.modules()) {
            if (!module.is_covered || !plan.bases().contains(module.id)) continue;
            const std::uint64_t base = replay.base ? plan.bases().at(module.id) : module.base;
            note(fmt::format("{} is at {:#x}", shown(replay.guide.modules().at(module.id).name),
                             base));
            slides_[module.id] = base - module.base;
        }
    }

    void take(const FlowRecord& record) {
        if (record.kind() == Logged::data) {
            for (unsigned i = 0; i < sizeof record.value && bytes_.size() < access_.size(); ++i)
                bytes_.push_back(static_cast<std::uint8_t>(record.value >> (8 * i)));
            return;
        }
        finish_access();
        if (record.is_access() || record.kind() == Logged::fill) {
            access_ = record;
        } else if (record.kind() == Logged::start) {
            thread_ = record.size();
        } else if (record.kind() == Logged::changed && record.size() < registers_.size()) {
            registers_[record.size()] = record.value;
        } else if (record.kind() == Logged::changed) {
            write_line(record.value);
        }
    }

    /// The instruction at the end has not run.
    void finish(const ThreadView& last) {
        finish_access();
        thread_ = last.id;
        registers_ = last.registers;
        write_line(last.pc);
    }

private:
    void finish_access() {
        if (is_shown_ && access_.is_access() && !bytes_.empty()) {
            const char* const write = access_.reads() ? "mrw" : "mw";
            accesses_ += fmt::format("{}={:#x}:{:02x},", access_.writes() ? write : "mr",
                                     access_.value, fmt::join(bytes_, ""));
        } else if (told_ && access_.writes()) {
            for (std::size_t i = 0; i < bytes_.size(); ++i) written_[access_.value + i] = bytes_[i];
        }
        bytes_.clear();
    }

    void write_line(std::uint64_t pc) {
        const History::LoadedModule* const module = covered_at(history_, pc);
        is_shown_ = module != nullptr && thread_ == wanted_;
        if (!is_shown_) return;
        for (std::size_t i = 0; i < registers_.size(); ++i) {
            if (!told_ || (*told_)[i] != registers_[i])
                out_.print("{}={:#x},", kRegisterNames[i], registers_[i]);
        }
        told_ = registers_;
        out_.write(std::exchange(accesses_, {}));
        for (auto each = written_.begin(); each != written_.end();) {
            std::uint64_t next = each->first;
            out_.print("mw={:#x}:", next);
            for (; each != written_.end() && each->first == next; ++each, ++next)
                out_.print("{:02x}", each->second);
            out_.write(",");
        }
        written_.clear();
        out_.print("rip={:#x}\n", pc + slides_[module->id]);
    }

    const History& history_;
    std::uint32_t wanted_;
    Output& out_;
    std::map<ModuleId, std::uint64_t> slides_;
    std::uint32_t thread_ = 0;
    /// The instruction that is running has had a line.
    bool is_shown_ = false;
    std::array<std::uint64_t, 16> registers_{};
    std::optional<std::array<std::uint64_t, 16>> told_;
    FlowRecord access_{};
    Bytes bytes_;
    /// For the next line: those of the last one's instruction, and what all others have written.
    std::string accesses_;
    std::map<std::uint64_t, std::uint8_t> written_;
};

struct InstructionCount final : BranchSink {
    explicit InstructionCount(const Replay& replay) : walker(replay.guide, replay.record) {}
    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) count += walker.on_branch(branch).instructions.size();
    }
    void on_event(const Event& event) override {
        count += walker.on_event(event).instructions.size();
    }

    InstructionWalker walker;
    std::uint64_t count = 0;
};

/// That of the thread's first covered instruction that is to be shown; nothing if it has none.
std::optional<Moment> first_moment(const Replay& replay, std::uint32_t thread) {
    History& history = *replay.history;
    std::optional<Moment> first;
    const auto is_shown = [&](const CodeStretch& stretch) {
        return std::cmp_equal(stretch.thread, thread) &&
               covered_at(history, stretch.start.pc) != nullptr;
    };
    if (!replay.last) {
        history.go_to(history.start());
        history.scan_forward([&](const Chunk& chunk) {
            if (const auto found = std::ranges::find_if(chunk, is_shown); found != chunk.end())
                first = found->start;
            return !first;
        });
        return first;
    }
    InstructionCount shown(replay);
    Replay{replay.record, replay.guide, {}, thread}.play(shown, replay.first());
    std::uint64_t left = shown.count + shown.walker.finish().instructions.size();
    history.go_to(history.end());
    if (left > 1 && is_shown({.start = history.now(), .thread = history.running_thread().id}))
        --left;
    HistoryCode code(history, replay.guide);
    history.scan_backward(history.end(), [&](const Chunk& chunk) {
        for (const CodeStretch& stretch : chunk | std::views::reverse) {
            if (left == 0 || !is_shown(stretch)) continue;
            const auto& instructions = code.run_of(stretch).instructions;
            const std::size_t taken = std::min<std::size_t>(left, instructions.size());
            if (taken != 0) first = stretch.at(instructions[instructions.size() - taken]->pc);
            left -= taken;
        }
        return left != 0;
    });
    return first;
}

}  // namespace

bool write_tenet_states(const Replay& replay, std::uint32_t thread, Output& out) {
    History& history = *replay.history;
    const std::optional<Moment> first = first_moment(replay, thread);
    if (!first) {
        note(
            "this has no registers or memory: they are known only for the process that ends the "
            "run");
        return false;
    }
    history.go_to(*first);
    StateLines lines(replay, thread, out);
    while (history.now() < history.end()) {
        for (const FlowRecord& record : history.trace_in_detail()) lines.take(record);
    }
    lines.finish(history.running_thread());
    return true;
}

}  // namespace branchfuzz
