#include "tracer/runtime/main/packet_stream.h"

#include <cerrno>
#include <cstring>

namespace branchfuzz::runtime {
namespace {

using abi::Sideband;
using abi::TraceRing;

/// More than the packets of any one record.
constexpr std::size_t kStagingReserve = 4 * encode::PacketWriter::kLongestWrite;

bool covers(const RegionMap& regions, Address pc) {
    const Region* region = regions.find_open(pc);
    return region != nullptr && region->covered();
}

}  // namespace

PacketStream::PacketStream(abi::Channel& channel, SharedStream& shared, const RegionMap& regions,
                           Thread& thread)
    : channel_(channel),
      ring_(channel.trace),
      shared_(shared),
      writer_(shared.writer),
      regions_(regions),
      thread_(thread),
      cursor_(thread.log_cursor) {
    acquire();
    if (shared_.tid != thread_.tid) {
        switch_to_thread();
    } else if (shared_.layout_version != regions_.layout_version()) {
        write_layout();
        writer_.synchronise_if_due(out_, cursor_.pc);
    }
}

PacketStream::~PacketStream() {
    publish();
    cursor_.in_covered_code = writer_.enabled();
    shared_.pc = cursor_.pc;
    shared_.holder = 0;
}

// Only other processes can hold the stream, and only briefly, so waiting is polling.
void PacketStream::acquire() {
    std::uint32_t holder = 0;
    while (!shared_.holder.compare_exchange_strong(holder, thread_.host->tid())) {
        if (sys(SYS_tkill, holder, 0) != -ESRCH) {
            abi::wait_while(shared_.holder, holder, abi::kMillisecond / 10);
            holder = 0;
        } else if (shared_.holder.compare_exchange_strong(holder, thread_.host->tid())) {
            // The holder was killed in mid-write. The reader resumes at the next PSB.
            writer_ = {};
            shared_.tid = 0;
            write_sideband({.kind = Sideband::Kind::lost});
            return;
        }
    }
}

void PacketStream::switch_to_thread() {
    if (writer_.enabled()) writer_.interrupt(out_, shared_.pc);
    shared_.tid = thread_.tid;
    write_sideband({.kind = Sideband::Kind::thread, .id = static_cast<std::uint32_t>(thread_.tid)});
    write_layout();
    if (cursor_.in_covered_code) writer_.enable(out_, cursor_.pc);
}

void PacketStream::write_layout() {
    shared_.layout_version = regions_.layout_version();
    write_sideband({.kind = Sideband::Kind::new_layout});
    for (const Region* region : regions_.open()) {
        if (!region->covered()) continue;
        write_sideband({.kind = Sideband::Kind::code,
                        .start = region->key.range.start,
                        .end = region->key.range.end,
                        .place = region->key.code.start});
    }
}

[[gnu::flatten]] void PacketStream::write_log(bool complete) {
    for (const LogRecord& record : std::span(thread_.log(), thread_.log_used / sizeof(LogRecord))) {
        if (out_ + kStagingReserve > staged_.end()) publish();
        write(record);
    }
    thread_.log_used = 0;
    if (complete) write({});
}

void PacketStream::write_signal(int signal) {
    write_sideband({.kind = Sideband::Kind::signal, .id = static_cast<std::uint32_t>(signal)});
}

void PacketStream::write(const LogRecord& record) {
    if (cursor_.undecided.kind() != LogRecord::Kind::none) {
        // A thread may be stopped at the branch's target before it has passed a landing pad.
        const bool is_covered =
            record.kind() == LogRecord::Kind::arrive ||
            (record.kind() == LogRecord::Kind::interrupt && covers(regions_, record.pc()));
        decide(cursor_.undecided, is_covered && record.pc() == cursor_.undecided.pc());
        cursor_.undecided = {};
    }
    switch (record.kind()) {
        case LogRecord::Kind::none: return;
        case LogRecord::Kind::indirect:
        case LogRecord::Kind::ret:
        case LogRecord::Kind::leave:
        case LogRecord::Kind::taken_leave: cursor_.undecided = record; return;
        case LogRecord::Kind::progress:
        case LogRecord::Kind::taken:
            writer_.conditionals(out_, record.not_taken(), record.kind() == LogRecord::Kind::taken);
            break;
        case LogRecord::Kind::arrive:
            if (!writer_.enabled()) writer_.enable(out_, record.pc());
            break;
        case LogRecord::Kind::syscall:
            write_not_taken(record);
            writer_.enter_kernel(out_);
            break;
        case LogRecord::Kind::interrupt:
            write_not_taken(record);
            if (writer_.enabled()) writer_.interrupt(out_, record.pc());
            break;
    }
    cursor_.pc = record.pc();
    if (writer_.enabled()) writer_.synchronise_if_due(out_, cursor_.pc);
}

void PacketStream::decide(const LogRecord& branch, bool stays_covered) {
    write_not_taken(branch);
    if (!stays_covered) {
        writer_.disable(out_, branch.pc());
    } else if (branch.kind() == LogRecord::Kind::indirect) {
        writer_.transfer(out_, branch.pc());
    } else if (branch.kind() == LogRecord::Kind::ret) {
        writer_.return_to(out_, branch.pc());
    } else if (branch.kind() == LogRecord::Kind::taken_leave) {
        writer_.conditionals(out_, 0, true);
    }
}

void PacketStream::write_not_taken(const LogRecord& record) {
    writer_.conditionals(out_, record.not_taken(), false);
}

void PacketStream::write_sideband(Sideband record) {
    writer_.flush(out_);
    writer_.end_period();
    publish();
    const std::uint64_t head = ring_.sideband_head.load(std::memory_order_relaxed);
    wait_for_reader([&] { return head - ring_.sideband_tail < TraceRing::kSidebandSize; });
    record.position = ring_.aux_head.load(std::memory_order_relaxed);
    ring_.sideband[head % TraceRing::kSidebandSize] = record;
    ring_.sideband_head.store(head + 1, std::memory_order_release);
}

void PacketStream::publish() {
    const std::size_t size = out_ - staged_.data();
    if (size == 0) return;
    const std::uint64_t head = ring_.aux_head.load(std::memory_order_relaxed);
    wait_for_reader([&] { return head + size - ring_.aux_tail <= TraceRing::kAuxSize; });
    const std::size_t offset = head % TraceRing::kAuxSize;
    const std::size_t before_wrap = std::min<std::size_t>(size, TraceRing::kAuxSize - offset);
    std::memcpy(&ring_.aux[offset], staged_.data(), before_wrap);
    std::memcpy(ring_.aux.data(), staged_.data() + before_wrap, size - before_wrap);
    ring_.aux_head.store(head + size, std::memory_order_release);
    out_ = staged_.data();
}

template <typename Predicate>
void PacketStream::wait_for_reader(Predicate has_room) {
    // The wait is excused as it goes, since the server may look at the clock at any moment.
    for (std::uint32_t seen = ring_.drained; !has_room(); seen = ring_.drained) {
        const std::int64_t start = abi::now();
        constexpr std::int64_t kAdvance = 100 * abi::kMillisecond;
        channel_.control.run.excused += kAdvance;
        ring_.writer_waits = true;
        abi::ring(channel_.control.doorbell);
        abi::wait_while(ring_.drained, seen, kAdvance / 2);
        channel_.control.run.excused += abi::now() - start - kAdvance;
    }
}

}  // namespace branchfuzz::runtime
