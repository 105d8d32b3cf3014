#include "tests/hardware/simulated_rings.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "tracer/abi/syscall.h"

namespace branchfuzz::testing {
namespace {

std::uint64_t pair(std::uint32_t first, std::uint32_t second) {
    return first | std::uint64_t{second} << 32;
}

}  // namespace

void SimulatedRings::record_exec(Task task) {
    record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, task, {pair(task.pid, task.tid)}, "name");
}

void SimulatedRings::record_fork(Task child, Task parent) {
    record(PERF_RECORD_FORK, 0, parent,
           {pair(child.pid, parent.pid), pair(child.tid, parent.tid), 0});
}

void SimulatedRings::record_mapping(Task task, std::uint64_t start, std::uint64_t size,
                                    std::uint64_t file_offset, const std::string& path,
                                    const std::string& overlay) {
    struct stat file{};
    stat(path.c_str(), &file);
    record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, task,
           {pair(task.pid, task.tid), start, size, file_offset, 0, file.st_ino, 0,
            pair(PROT_READ | PROT_EXEC, MAP_PRIVATE)},
           path.substr(path.starts_with(overlay) ? overlay.size() : 0));
}

void SimulatedRings::write(ByteView trace) {
    for (const std::uint8_t byte : trace) {
        if (stopped_) return;
        aux[head_++ % control->aux_size] = byte;
        stopped_ = truncated_ = head_ - control->aux_tail == control->aux_size;
    }
}

void SimulatedRings::end_transaction(Task task, std::uint64_t flags) {
    if (std::exchange(truncated_, false) && !stops_silently) flags |= PERF_AUX_FLAG_TRUNCATED;
    std::atomic_ref(control->aux_head) = head_;
    if (head_ != start_) record(PERF_RECORD_AUX, 0, task, {start_, head_ - start_, flags});
    start_ = head_;
}

void SimulatedRings::record(std::uint32_t type, std::uint16_t misc, Task task,
                            std::initializer_list<std::uint64_t> words, const std::string& text) {
    // An event that has stopped is off, and writes no records either.
    if (stopped_ && type != PERF_RECORD_AUX) return;
    if (const std::uint64_t lost = std::exchange(lost_records_, 0); lost != 0) {
        record(PERF_RECORD_LOST, 0, task, {0, lost});
    }
    std::vector<std::uint64_t> all{0};
    all.insert(all.end(), words);
    const std::size_t text_at = all.size();
    all.resize(text_at + (text.empty() ? 0 : (text.size() / 8) + 1));
    std::memcpy(all.data() + text_at, text.data(), text.size());
    all.insert(all.end(), {pair(task.pid, task.tid), static_cast<std::uint64_t>(abi::now())});
    const auto size = static_cast<std::uint16_t>(8 * all.size());
    all[0] = std::bit_cast<std::uint64_t>(perf_event_header{type, misc, size});

    if (control->data_head + size - control->data_tail > control->data_size) {
        ++lost_records_;
        return;
    }
    auto* ring = reinterpret_cast<std::uint64_t*>(control) + (control->data_offset / 8);
    for (std::size_t i = 0; i < all.size(); ++i)
        ring[((control->data_head / 8) + i) % (control->data_size / 8)] = all[i];
    std::atomic_ref(control->data_head) += size;
}

}  // namespace branchfuzz::testing
