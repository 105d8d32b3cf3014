#include "tracer/serve/handled_crash.h"

#include "tracer/serve/memory_map.h"

namespace branchfuzz::serve {
namespace {

/// The end of the mapping below the one that holds `address`.
std::uint64_t end_of_mapping_below(pid_t tid, std::uint64_t address) {
    std::uint64_t end = 1;
    MemoryMap map(tid);
    for (auto mapping = map.next(); mapping && mapping->end <= address; mapping = map.next())
        end = mapping->end;
    return end;
}

}  // namespace

void HandledCrash::enter(pid_t tid, const abi::CrashReport& crash, std::uint64_t frame) {
    crash_ = crash;
    frame_ = frame;
    head_ = read_head(tid);
    floor_ = is_on_its_stack(frame) ? head_.stack_start : 0;
}

void HandledCrash::observe(pid_t tid, std::uint64_t sp) {
    // Some programs take faults as a matter of course, and the map is slow to read.
    constexpr std::uint64_t kUsualDepth = 64 << 10;
    if (!is_active()) return;
    if (floor_ == 0 && sp < frame_ - kUsualDepth) floor_ = end_of_mapping_below(tid, frame_);
    if (sp > frame_ || sp < floor_) forget();
}

HandledCrash::FrameHead HandledCrash::read_head(pid_t tid) const {
    FrameHead head{};
    read_memory(tid, frame_, &head, sizeof head);
    return head;
}

}  // namespace branchfuzz::serve
