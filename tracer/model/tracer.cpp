#include "tracer/model/tracer.h"

#include <fmt/core.h>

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

std::string describe(const Containment& containment) {
    return fmt::format("{}, {}, {}",
                       containment.files ? "writes only to its own folder" : "can write anywhere",
                       containment.network ? "has no network" : "can reach the network",
                       containment.signals ? "cannot signal others" : "can signal other processes");
}

std::string Tracer::Description::name() const {
    return std::string(name_of(kind)) + (is_simulated ? "-model" : "");
}

Outcome run_for_outcome(Tracer& tracer, ByteView input, Duration timeout, Schedule schedule,
                        const Conversation* expected) {
    OutcomeSink sink;
    tracer.run_batch({{&input, 1}, timeout, {&schedule, 1}, expected}, sink);
    return sink.outcome;
}

}  // namespace branchfuzz
