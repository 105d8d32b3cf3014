#pragma once

#include "tracer/runtime/kernel/memory/address_space.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

/// Tells the reader of a hardware trace which code lies where, as abi::CodeChange.
///
/// Linux's own records of mappings have no exact place in the trace, and know nothing of snapshots
/// or of unpacked code.
class CodeTeller {
public:
    CodeTeller(abi::Channel& channel, AddressSpace& space) : channel_(channel), space_(space) {}

    void begin_program(bool is_launcher);
    /// `range` may hold new code by the time that the guest goes on.
    void note(Range range) { untold_.add(range); }
    /// Tells of all that was noted. Returns whether there was any.
    bool catch_up();

    [[nodiscard]] std::uint32_t last_change() const { return space_.layout().code_change; }
    /// Whether the address is code, or has been.
    [[nodiscard]] bool knows(Address address) const {
        return newest_in({address, address + 1}) != nullptr;
    }

private:
    void look(serve::MemoryMap& map);
    void tell(const serve::Mapping& mapping, Range part);
    [[nodiscard]] const abi::CodeChange* newest_in(Range range) const;

    abi::Channel& channel_;
    AddressSpace& space_;
    bool is_launcher_ = false;
    RangeSet untold_;
};

}  // namespace branchfuzz::runtime
