#pragma once

#include <span>
#include <vector>

#include "tracer/abi/history.h"

namespace branchfuzz {

/// Instructions that one thread has run in a row, or what the kernel has done between two segments.
struct CodeStretch {
    /// The kernel's has no instructions. Its moment is just before the next segment's first.
    [[nodiscard]] bool is_kernels() const { return start.pc == 0; }
    [[nodiscard]] bool contains(std::uint64_t pc) const { return pc >= start.pc && pc < end; }
    [[nodiscard]] abi::Moment at(std::uint64_t pc) const {
        return {start.ticks, start.segment, pc};
    }
    /// The address of the instruction that has made one of its records.
    [[nodiscard]] std::uint64_t pc_of(const abi::FlowRecord& record) const {
        return start.pc + (record.pc - static_cast<std::uint32_t>(start.pc));
    }
    /// The branch that ends it; null if none does.
    [[nodiscard]] const abi::FlowRecord* tick() const {
        return !records.empty() && records.back().is_tick() ? &records.back() : nullptr;
    }

    abi::Moment start;
    /// Its instructions start before this.
    std::uint64_t end = 0;
    std::uint32_t slot = 0;
    std::int32_t thread = 0;
    std::span<const abi::FlowRecord> records{};
};

/// A part of a history, in order. It has no empty stretch.
using Chunk = std::vector<CodeStretch>;

/// `records` are those of a trace from `start`. Any at all give some chunk.
void cut_into_stretches(std::span<const abi::FlowRecord> records, abi::Moment start, Chunk& chunk);

}  // namespace branchfuzz
