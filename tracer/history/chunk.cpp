#include "tracer/history/chunk.h"

namespace branchfuzz {

void cut_into_stretches(std::span<const abi::FlowRecord> records, abi::Moment start, Chunk& chunk) {
    using Kind = abi::FlowRecord::Kind;
    chunk.clear();
    CodeStretch open{start};
    const abi::FlowRecord* first = records.data();
    const auto close = [&](std::uint64_t end, const abi::FlowRecord* last) {
        open.end = end;
        open.records = {first, last};
        if (open.is_kernels() ? first != last : end > open.start.pc) chunk.push_back(open);
    };
    for (const abi::FlowRecord& record : records) {
        if (record.is_access()) continue;
        if (record.is_tick()) {
            close(open.pc_of(record) + 1, &record + 1);
            open.start = {open.start.ticks + 1, open.start.segment, record.value};
        } else if (record.kind() == Kind::stop) {
            close(record.value, &record);
        } else if (record.kind() == Kind::segment) {
            open.start = {open.start.ticks, record.value, 0};
        } else if (record.kind() == Kind::start) {
            if (open.is_kernels()) close(0, &record);
            open.start.pc = record.value;
            open.slot = record.pc;
            open.thread = static_cast<std::int32_t>(record.size());
        } else {
            continue;
        }
        first = &record + 1;
    }
}

}  // namespace branchfuzz
