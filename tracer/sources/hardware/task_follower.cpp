#include "tracer/sources/hardware/task_follower.h"

namespace branchfuzz {

TaskFollower::TaskFollower(perf::TraceFormat format, abi::Channel& channel, LiveCode code,
                           RunDecoder& decoder)
    : format_(format), channel_(channel), code_(std::move(code)), decoder_(decoder) {
    channel.trace.sideband_tail = channel.trace.sideband_head.load();
}

void TaskFollower::begin_run() {
    if (!channel_.settings.fork_server) code_.forget_processes();
    tid_ = 0;
    has_trace_ = false;
    layout_.reset();
}

void TaskFollower::take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) {
    using RecordKind = perf::KernelRecord::Kind;
    if (record.kind == RecordKind::fork && record.parent == held_pid_)
        code_.forget_processes(held_pid_);
    code_.take(record);
    if (record.kind == RecordKind::exec && starting_) held_pid_ = record.pid;
    if (record.kind != RecordKind::trace) return;

    take_signals(record.time);
    // The held program only forks, but its packets are the context of the next.
    const bool is_wanted = starting_ || record.pid != held_pid_;
    const CodeLayout& layout = code_.layout_of(record.pid);
    if (record.tid != tid_ || layout != layout_) {
        splicer_.cut();
        if (is_wanted && record.tid != tid_) decoder_.insert({Event::Kind::thread, {}, record.tid});
        if (is_wanted) decoder_.set_layout(layout);
        tid_ = record.tid;
        layout_ = layout;
    }
    const auto output = [&](ByteView bytes) {
        if (is_wanted) decoder_.feed(bytes);
        has_trace_ = has_trace_ || (is_wanted && !bytes.empty());
    };
    for (const ByteView part : trace)
        format_ == perf::TraceFormat::pt ? splicer_.feed(part, output) : output(part);
}

/// A thread leaves the core to wait for the supervisor, so a signal falls between two records.
void TaskFollower::take_signals(std::uint64_t until) {
    abi::TraceRing& ring = channel_.trace;
    for (std::size_t i = 0; i < ring.sideband.size() && ring.sideband_tail < ring.sideband_head;
         ++i) {
        const abi::Sideband signal = ring.sideband[ring.sideband_tail % ring.sideband.size()];
        if (signal.position > until) return;
        ++ring.sideband_tail;
        splicer_.cut();
        decoder_.insert({Event::Kind::signal, {}, signal.id});
    }
}

}  // namespace branchfuzz
