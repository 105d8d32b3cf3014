/// Traces that others made. None may be in this repository, so their users take a path.
#pragma once

#include "tracer/base/files.h"
#include "tracer/decode/code_layout.h"
#include "tracer/decode/cpu_model.h"
#include "tracer/image/module_set.h"

namespace branchfuzz::testing {

/// A folder of nyx-fuzz/libxdc_experiments: `trace`, and the pages `data.dump` at `data.addr`.
struct HardwareTrace {
    static constexpr CpuModel kCpu{6, 94, 3};

    explicit HardwareTrace(const fs::path& folder);

    /// The pages from `start` on, with zeroes between them.
    std::uint64_t start = 0;
    Bytes code;
    ModuleSet modules;
    CodeLayout layout;
    Bytes trace;
};

}  // namespace branchfuzz::testing
