#pragma once

#include "tracer/base/bytes.h"
#include "tracer/decode/code_layout.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Reads one run's PT stream after another. A stream starts at a PSB and has no return compression.
/// Where it cannot be followed there is a gap up to the next PSB, and no edge is made across it.
class PtDecoder {
public:
    virtual ~PtDecoder() = default;

    /// More of the stream, cut anywhere.
    virtual void feed(ByteView bytes) = 0;
    /// Something that packets do not tell, at this point of the stream. A PSB must follow.
    virtual void insert(const Event& event) = 0;
    /// The layout that holds from this point on. A PSB must follow.
    virtual void set_layout(const CodeLayout& layout) = 0;
    /// Ends the stream, and returns how many gaps it had.
    virtual std::size_t finish() = 0;
};

}  // namespace branchfuzz
