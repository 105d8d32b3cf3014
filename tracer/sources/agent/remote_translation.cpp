#include "tracer/sources/agent/remote_translation.h"

#include "tracer/sources/compare_reader.h"

namespace branchfuzz {

RemoteTranslation::RemoteTranslation(Wants wants, const runtime::WindowPlace& place,
                                     const runtime::RunPlaces& places, AgentLink& link)
    : link_(link),
      observes_(observes_for(wants)),
      translator_(place, observes_, places, [&link](std::uint64_t address, std::uint32_t size) {
          link.send(protocol::ReadCode{address, size});
          return AgentLink::decode<protocol::ImagePart>(link.receive()).bytes.substr(0, size);
      }) {}

bool RemoteTranslation::serves(Wants wants) const {
    return observes_for(wants) == observes_;
}

protocol::Source RemoteTranslation::reads_as() const {
    if (observes_ == Observes::compares) return protocol::Source::none;
    return observes_ == Observes::order ? protocol::Source::step : protocol::Source::soft;
}

void RemoteTranslation::answer(const protocol::Halt& halt, const RemoteModules& modules,
                               RunReader& reader) {
    const std::optional<protocol::Resume> resume = translator_.answer(halt);
    if (!resume) AgentLink::reject("a halt that makes no sense");
    link_.send(*resume);
    const auto locate = [&](abi::Place place) {
        return modules.locate(abi::make_site(place.module, place.offset));
    };
    while (observes_ != Observes::order && edges_.size() < resume->counters) {
        const abi::EdgeSlot& slot = translator_.edges().slots[edges_.size()];
        const Edge& edge = edges_.emplace_back(locate(slot.from), locate(slot.to));
        if (reads_as() == protocol::Source::soft)
            reader.add_key(std::span(&edge, edge != Edge{} ? 1 : 0));
    }
}

Compares RemoteTranslation::compares_in(const protocol::Operands& operands) {
    abi::EdgeSlots& edges = translator_.edges();
    abi::CompareLog& log = translator_.compare_log();
    for (const auto& [slot, counter, first_half, second_half] : operands.compares) {
        if (slot >= std::min(edges.size(), abi::CompareLog::kCapacity))
            AgentLink::reject("the operands of nothing");
        abi::CompareLog::Record& record = log.records[slot];
        edges.counters[slot] = counter;
        first_half.copy(reinterpret_cast<char*>(&record), sizeof record);
        second_half.copy(reinterpret_cast<char*>(&record.numbers.second),
                         sizeof record.numbers.second);
    }
    Compares compares = read_compares(edges, log, edges_);
    for (const protocol::Operands::Compare& each : operands.compares) edges.counters[each.slot] = 0;
    return compares;
}

RemoteTranslation::Observes RemoteTranslation::observes_for(Wants wants) {
    if (wants.has_compares()) return Observes::compares;
    if (wants.has_order()) return Observes::order;
    return wants.has_arrivals() ? Observes::arrivals : Observes::edges;
}

}  // namespace branchfuzz
