#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "tracer/base/bytes.h"
#include "tracer/decode/code_layout.h"
#include "tracer/decode/cpu_model.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// A stretch of a run that a trace does not tell. No edge is made across one.
struct Gap {
    enum class Cause : std::uint8_t {
        /// The CPU or the kernel dropped trace.
        lost,
        /// The bytes are no packets, or end inside one.
        corrupt,
        /// Execution went to `address`, in `module` if any, whose code is not at hand.
        missing_code,
        /// The code cannot have made this trace.
        mismatch,
    };

    Cause cause = Cause::lost;
    /// How many bytes the decoder had been fed before the place.
    std::uint64_t offset = 0;
    RuntimeAddress address{};
    ModuleId module = ModuleId::none;
};

struct DecodeOptions {
    /// The CPU that wrote the trace.
    std::optional<CpuModel> cpu;
    /// As Wants has it.
    bool arrivals = false;
    std::function<void(const Gap&)> on_gap;
    /// How much PT is counted before tables are made for it. They are faster, once they are paid
    /// for.
    std::uint64_t bytes_before_tables = 128 << 10;
};

/// Reads one run's trace after another.
class StreamDecoder {
public:
    virtual ~StreamDecoder() = default;

    /// More of the trace, cut anywhere.
    virtual void feed(ByteView bytes) = 0;
    /// Something that the trace does not tell, at this point of it.
    virtual void insert(const Event& event) = 0;
    /// The layout that holds from this point on.
    virtual void set_layout(const CodeLayout& layout) = 0;
    /// Ends the run, and returns how many gaps it had.
    virtual std::size_t finish() = 0;
};

}  // namespace branchfuzz
