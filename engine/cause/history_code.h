#pragma once

#include <unordered_map>

#include "engine/cause/effects.h"
#include "engine/crash/code_guide.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// The instructions of a history's stretches, read from its memory.
class HistoryCode {
public:
    struct Instruction {
        std::uint64_t pc = 0;
        Bytes bytes;
        Effects effects;
    };

    /// The instructions of one stretch, and the registers that they use.
    struct Run {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::vector<const Instruction*> instructions{};
        std::uint64_t units_read = 0;
        std::uint64_t units_written = 0;
    };

    /// One of those as it has run.
    struct Executed {
        const Instruction& instruction;
        std::span<const FlowRecord> records;
    };

    HistoryCode(History& history, CodeGuide& guide) : history_(history), guide_(guide) {}

    /// For each chunk. Code that has no file may have changed, so what is known of it is dropped.
    void begin_chunk();
    const Run& run_of(const CodeStretch& stretch) {
        const Run*& recent = recent_[(stretch.start.pc ^ (stretch.end << 5)) % recent_.size()];
        if (recent == nullptr || recent->start != stretch.start.pc || recent->end != stretch.end)
            recent = &find_run(stretch);
        return *recent;
    }
    /// In order. They are valid until the next call.
    std::span<const Executed> executed_in(const CodeStretch& stretch);
    const Instruction& at(std::uint64_t pc);
    /// Whether it is covered, and no run-time code.
    bool is_own(std::uint64_t pc);

private:
    const Run& find_run(const CodeStretch& stretch);
    bool is_in_allocator(std::uint64_t pc);

    History& history_;
    CodeGuide& guide_;
    std::unordered_map<std::uint64_t, Instruction> instructions_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, Run> runs_;
    std::array<const Run*, 4093> recent_{};
    std::unordered_map<std::uint64_t, Bytes> pages_;
    std::unordered_map<std::uint64_t, bool> own_;
    /// By module, the starts of the allocator's functions.
    std::map<ModuleId, std::set<std::uint32_t>> allocators_;
    bool has_generated_code_ = false;
    std::vector<Executed> executed_;
};

}  // namespace branchfuzz
