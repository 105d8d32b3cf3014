#include "tracer/runtime/journal/flow_log.h"

namespace branchfuzz::runtime::journal {

using abi::FlowRecord;

void FlowLog::begin(abi::HistoryLink::Command command) {
    is_on_ = command != abi::HistoryLink::Command::run;
    is_in_detail_ = command == abi::HistoryLink::Command::trace_in_detail;
    told_.reset();
    if (is_on_) link_.flow_size = 0;
}

void FlowLog::take_thread_log() {
    const std::span records(reinterpret_cast<const FlowRecord*>(thread_.log()),
                            std::exchange(thread_.log_used, 0) / sizeof(FlowRecord));
    if (is_in_detail_) {
        for (const FlowRecord& each : records) add(each.kind(), each.value, each.pc, each.size());
    } else if (is_on_ && link_.flow_size + records.size() > link_.flow.size()) {
        link_.failure = abi::HistoryLink::Failure::flow_full;
    } else if (is_on_) {
        std::ranges::copy(records, &link_.flow[link_.flow_size]);
        link_.flow_size += records.size();
    }
}

void FlowLog::add(Kind kind, std::uint64_t value, std::uint64_t pc, std::uint64_t size) {
    if (!is_on_) return;
    if (link_.flow_size >= link_.flow.size()) {
        link_.failure = abi::HistoryLink::Failure::flow_full;
        return;
    }
    const FlowRecord record{value, static_cast<std::uint32_t>(pc), FlowRecord::pack(kind, size)};
    link_.flow[link_.flow_size++] = record;
    if (is_in_detail_ && record.is_access()) add_data(record);
}

void FlowLog::add_data(const FlowRecord& access) {
    constexpr std::uint64_t kMostShown = 1 << 20;
    const std::uint64_t size = std::min<std::uint64_t>(access.size(), kMostShown);
    for (std::uint64_t done = 0, word = 0; done < size; done += sizeof word) {
        if (!read_guest(access.value + done, &word, std::min(sizeof word, size - done))) return;
        add(Kind::data, word);
    }
}

void FlowLog::add_fill(Range range, Address source) {
    for (Address at = range.start; at < range.end && is_on_; at += FlowRecord::kLargest) {
        add(Kind::fill, at, 0, range.end - at);
        if (source != 0) add(Kind::source, source + (at - range.start));
    }
}

void FlowLog::add_written(Range range, Address source) {
    add_fill(range, source);
    if (is_in_detail_) add_data({range.start, 0, FlowRecord::pack(Kind::fill, range.size())});
}

void FlowLog::add_registers() {
    if (!is_in_detail_) return;
    for (std::size_t i = 0; i < thread_.registers.size(); ++i) {
        if (!told_ || (*told_)[i] != thread_.registers[i])
            add(Kind::changed, thread_.registers[i], 0, i);
    }
    add(Kind::changed, thread_.pc, 0, FlowRecord::kPcRegister);
    told_ = thread_.registers;
}

}  // namespace branchfuzz::runtime::journal
