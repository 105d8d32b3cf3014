#pragma once

#include "tracer/remote/remote_translator.h"
#include "tracer/sources/agent/run_reader.h"

namespace branchfuzz {

/// The translator of one agent under `soft`, and what its counters mean.
class RemoteTranslation {
public:
    /// It makes the code that a sink needs which has these wants.
    RemoteTranslation(Wants wants, const runtime::WindowPlace& place,
                      const runtime::RunPlaces& places, AgentLink& link);

    /// Whether that code will do for another sink.
    [[nodiscard]] bool serves(Wants wants) const;
    /// The source whose traces those of this code are like.
    [[nodiscard]] protocol::Source reads_as() const;

    void answer(const protocol::Halt& halt, const RemoteModules& modules, RunReader& reader);
    Compares compares_in(const protocol::Operands& operands);

private:
    using Observes = runtime::RemoteTranslator::Observes;

    static Observes observes_for(Wants wants);

    AgentLink& link_;
    Observes observes_;
    runtime::RemoteTranslator translator_;
    /// Those of the counters so far.
    std::vector<Edge> edges_;
};

}  // namespace branchfuzz
