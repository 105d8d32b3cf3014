#pragma once

#include <optional>

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Notices that tracing hardware no longer sees all of a target, by running a known input now and
/// then. A campaign would otherwise just stop finding anything.
class SightCheck {
public:
    explicit SightCheck(Tracer& tracer) : tracer_(tracer) {}

    /// Between a worker's jobs. `input` becomes the known one if there is none yet. If that has
    /// lost most of its edges, the tracer is started anew; if that does not help, this throws an
    /// Error.
    void tick(ByteView input, Duration timeout);

private:
    /// Nothing if the run has not exited with a whole trace.
    std::optional<std::size_t> count_edges(Duration timeout);

    Tracer& tracer_;
    std::uint64_t jobs_ = 0;
    Bytes input_;
    std::size_t edges_ = 0;
};

}  // namespace branchfuzz
