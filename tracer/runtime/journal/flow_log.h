#pragma once

#include "tracer/abi/history.h"
#include "tracer/runtime/kernel/threads/thread.h"

namespace branchfuzz::runtime::journal {

/// Fills the link's `flow`, as far as the engine's command asks for that.
class FlowLog {
public:
    using Kind = abi::FlowRecord::Kind;

    FlowLog(abi::HistoryLink& link, Thread& thread) : link_(link), thread_(thread) {}

    void begin(abi::HistoryLink::Command command);
    [[nodiscard]] bool has_enough() const {
        return is_on_ && link_.flow_size >= abi::HistoryLink::kEnough;
    }
    [[nodiscard]] bool is_in_detail() const { return is_in_detail_; }

    /// Moves there what translated code has logged. An instruction that has made accesses must be
    /// over, if it is in detail.
    void take_thread_log();
    void add(Kind kind, std::uint64_t value, std::uint64_t pc = 0, std::uint64_t size = 0);
    /// For memory that has changed, and is not the instruction's own doing.
    void add_fill(Range range, Address source);
    /// The same, with its contents if it is in detail.
    void add_written(Range range, Address source);
    /// Before an instruction, if it is in detail.
    void add_registers();

private:
    void add_data(const abi::FlowRecord& access);

    abi::HistoryLink& link_;
    Thread& thread_;
    bool is_on_ = false;
    bool is_in_detail_ = false;
    /// Those that the engine has been told since `begin`.
    std::optional<abi::Registers> told_;
};

}  // namespace branchfuzz::runtime::journal
