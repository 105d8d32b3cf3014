#pragma once

#include <optional>

#include "tracer/decode/pt_splicer.h"
#include "tracer/sources/hardware/follower.h"
#include "tracer/sources/hardware/live_code.h"
#include "tracer/sources/run_decoder.h"

namespace branchfuzz {

/// For a program under the native supervisor. Its threads are Linux's, so the kernel's records tell
/// whose each stretch of trace is, and what code it has mapped.
class TaskFollower final : public Follower {
public:
    TaskFollower(perf::TraceFormat format, abi::Channel& channel, LiveCode code,
                 RunDecoder& decoder);

    void take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) override;
    void lose_track() override { splicer_.lose_context(); }
    void end_start_up() override { starting_ = false; }
    void begin_run() override;
    void end_run() override { take_signals(UINT64_MAX); }
    [[nodiscard]] bool has_trace() const override { return has_trace_; }

private:
    void take_signals(std::uint64_t until);

    perf::TraceFormat format_;
    abi::Channel& channel_;
    LiveCode code_;
    RunDecoder& decoder_;

    PtSplicer splicer_;
    bool starting_ = true;
    /// The copy of the program that is held at its entry point, if there is one.
    std::uint32_t held_pid_ = 0;
    /// Those of the trace that was read last.
    std::uint32_t tid_ = 0;
    std::optional<CodeLayout> layout_;
    bool has_trace_ = false;
};

}  // namespace branchfuzz
