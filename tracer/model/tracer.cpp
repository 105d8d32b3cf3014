#include "tracer/model/tracer.h"

namespace branchfuzz {
namespace {

struct OutcomeSink final : TraceSink {
    bool on_run_end(std::size_t /*index*/, const Outcome& ended,
                    const EdgeCounts& /*counts*/) override {
        outcome = ended;
        return true;
    }

    Outcome outcome;
};

}  // namespace

Outcome run_for_outcome(Tracer& tracer, ByteView input, Duration timeout) {
    OutcomeSink sink;
    tracer.run({&input, 1}, timeout, sink);
    return sink.outcome;
}

}  // namespace branchfuzz
