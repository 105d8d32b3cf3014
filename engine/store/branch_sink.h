#pragma once

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// A sink for a whole run in order, which has no use for how the run ended.
class BranchSink : public TraceSink {
public:
    [[nodiscard]] Wants wants() const override { return Wants::order(Wants::StartUp::included); }
    bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                    const EdgeCounts& /*counts*/) override {
        return true;
    }
};

}  // namespace branchfuzz
