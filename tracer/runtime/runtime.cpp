#include "tracer/runtime/runtime.h"

#include <mutex>

#include "tracer/serve/check.h"

namespace branchfuzz::runtime {
namespace {

Runtime* the_runtime = nullptr;

}  // namespace

Runtime::Runtime(int id)
    : channel_id(id),
      cache(id),
      channel(cache.channel()),
      shared(*reinterpret_cast<SharedArea*>(channel.runtime_area.data())),
      repeatable(channel.settings.repeatable),
      writes_packets(channel.settings.execution == abi::Execution::packets),
      translator(cache, shared.notes),
      file_dates(shared.run.dates, channel.settings),
      clock(shared.run.clock, file_dates, channel.settings.start_date),
      entropy(shared.run.entropy),
      vdso(repeatable) {
    the_runtime = this;
    serve::report_faults_to(channel);
    input_path.assign(channel.settings.input_path.view());
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        const bool from_kernel = mapping->path.starts_with('[') && mapping->path != "[heap]";
        if (!from_kernel && !cache.contains(mapping->start))
            own_memory.add({mapping->start, mapping->end});
    }
}

Runtime& Runtime::instance() {
    return *the_runtime;
}

void Runtime::log(Thread& thread, LogRecord::Kind kind, Address pc, std::uint8_t not_taken) {
    if (!writes_packets) return;
    if (thread.log_used == kLogSize) write_packets(thread, false);
    thread.log()[thread.log_used / sizeof(LogRecord)].head = LogRecord::pack(kind, pc, not_taken);
    thread.log_used += sizeof(LogRecord);
}

void Runtime::write_packets(Thread& thread, bool complete, int signal) {
    const bool idle = thread.log_used == 0 && thread.log_cursor.undecided.head == 0 && signal == 0;
    if (!writes_packets || idle) return;
    const std::scoped_lock held(lock);
    PacketStream stream(channel, shared.run.stream, translator.regions(), thread);
    stream.write_log(complete);
    if (signal != 0) stream.write_signal(signal);
}

Range Runtime::own_memory_in(Range range) const {
    Range first{range.end, range.end};
    const auto consider = [&](Range own) {
        if (own.overlaps(range) && own.start < first.start) first = own;
    };
    for (const Range own : own_memory.ranges()) consider(own);
    for (const Range own : cache.extents()) consider(own);
    for (const Thread* thread = threads; thread != nullptr; thread = thread->next) {
        consider(thread->extent());
    }
    return {std::max(first.start, range.start), std::min(first.end, range.end)};
}

Thread* Runtime::claim_thread() {
    for (Thread* thread = threads; thread != nullptr; thread = thread->next) {
        if (thread->released) {
            thread->reset();
            return thread;
        }
    }
    Thread* thread = Thread::create();
    if (thread != nullptr) thread->next = std::exchange(threads, thread);
    return thread;
}

}  // namespace branchfuzz::runtime
