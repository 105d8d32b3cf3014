#include "driver/core/debug_store.h"

namespace branchfuzz::driver {
namespace {

constexpr std::size_t kPageSize = 4096;
constexpr std::size_t kRecordSize = sizeof(StoredBranch);

/// Sources disagree on whether the CPU may write a record at the maximum, so there is room for one.
constexpr std::size_t buffer_size(std::uint32_t records) {
    return ((records + 1) * kRecordSize + kPageSize - 1) / kPageSize * kPageSize;
}

std::uint64_t address_of(const void* memory) {
    return reinterpret_cast<std::uintptr_t>(memory);
}

}  // namespace

DebugStore::DebugStore(Machine& machine, std::uint32_t records, bool interrupts)
    : records_(records),
      interrupts_(interrupts),
      memory_(machine, kPageSize + 2 * buffer_size(records)) {
    if (memory_) open_current_buffer();
}

std::uint64_t DebugStore::address() const {
    return address_of(memory_.at<DsArea>());
}

bool DebugStore::reached_threshold() const {
    return area().index >= area().threshold;
}

DebugStore::Filled DebugStore::swap() {
    const StoredBranch* const buffer = current_buffer();
    const std::uint64_t used = area().index - address_of(buffer);
    const std::uint64_t count = used / kRecordSize;
    const StoredBranch& last = buffer[records_ - 1];
    Filled filled;
    if (area().base != address_of(buffer) || used % kRecordSize != 0 || count > records_ + 1) {
        filled.corrupt = true;
    } else if (!interrupts_ && (last.from != 0 || last.to != 0)) {
        // It has wrapped, so its oldest records are gone and the rest are out of order.
        filled.overflowed = true;
    } else {
        filled.branches = {buffer, count};
        filled.overflowed = count >= records_;
    }
    current_ ^= 1;
    open_current_buffer();
    return filled;
}

StoredBranch* DebugStore::current_buffer() const {
    return memory_.at<StoredBranch>(kPageSize + current_ * buffer_size(records_));
}

void DebugStore::open_current_buffer() {
    StoredBranch* const buffer = current_buffer();
    const std::uint32_t headroom = records_ / 8 > kLeastHeadroom ? records_ / 8 : kLeastHeadroom;
    buffer[records_ - 1] = {};
    area().base = address_of(buffer);
    area().index = address_of(buffer);
    area().maximum = address_of(buffer + records_);
    // On a record's boundary: the CPU may compare for equality.
    area().threshold =
        address_of(buffer) + (interrupts_ ? records_ - headroom : records_ + 2) * kRecordSize;
}

}  // namespace branchfuzz::driver
