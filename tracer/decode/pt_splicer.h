#pragma once

#include <cstdint>
#include <functional>

#include "tracer/decode/pt_packet.h"

namespace branchfuzz {

/// Lets a stream from hardware be cut, between runs or threads, into parts that can be decoded
/// alone.
///
/// A CPU writes no PSB when tracing is turned on again, and goes on compressing addresses against
/// the last one. So this class keeps that context, and starts each part with a PSB of its own and a
/// whole address. Branch bits before a part's first address are dropped: cut where tracing is off.
class PtSplicer {
public:
    using Output = std::function<void(ByteView)>;

    /// More of the stream, cut anywhere.
    void feed(ByteView bytes, const Output& output);
    /// A part ends here, between two packets.
    void cut();
    /// Bytes are missing here. The context is unknown until a PSB comes.
    void lose_context();

private:
    void remember(ByteView bytes);
    void catch_up();
    void start_part(const Output& output);

    /// The bytes that `context_` does not account for yet.
    Bytes tail_;
    PtContext context_;
    bool context_known_ = false;
    /// The part has had its PSB and its first address.
    bool part_started_ = false;
    bool psb_written_ = false;
};

}  // namespace branchfuzz
