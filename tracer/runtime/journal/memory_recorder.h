#pragma once

#include "tracer/runtime/journal/journal.h"
#include "tracer/runtime/kernel/memory/address_space.h"

namespace branchfuzz::runtime::journal {

/// Writes down the guest's mappings, and what others put into them.
class MemoryRecorder {
public:
    MemoryRecorder(Journal& journal, abi::Channel& channel, AddressSpace& space)
        : journal_(journal), channel_(channel), space_(space) {}

    /// Starts with the memory of a program that has just been loaded. From then on it hears of each
    /// `write_guest`.
    void begin(Address stack_pointer);
    /// `source` is where the bytes are a copy from, or 0.
    void note_written(Range range, Address source = 0);
    void note_zeroed(Range range, int protection);
    /// For a call that has succeeded. `source` is what the first mapped byte is, or 0.
    void note_mmap(const Call& call, Address start, Address source);
    void note_other_mapping_call(const Call& call, Address result);

private:
    static void observe(Address to, Address from, std::size_t size);
    void note_file(const Map& map, std::string_view path);
    void note_copied(Range range, int protection, std::uint64_t size, Address source);
    void note_heap();

    Journal& journal_;
    abi::Channel& channel_;
    AddressSpace& space_;
    Address heap_end_ = 0;
};

}  // namespace branchfuzz::runtime::journal
