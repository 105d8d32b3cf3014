#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>

#include "tracer/base/bytes.h"

namespace branchfuzz::testing {

/// The kernel's side of an event's two rings (Linux, kernel/events/ring_buffer.c).
class SimulatedRings {
public:
    struct Task {
        std::uint32_t pid = 0;
        std::uint32_t tid = 0;
    };

    void record_exec(Task task);
    void record_fork(Task child, Task parent);
    void record_mapping(Task task, std::uint64_t start, std::uint64_t size,
                        std::uint64_t file_offset, const std::string& path,
                        const std::string& overlay);

    /// The reader sees nothing of it until `end_transaction`.
    void write(ByteView trace);
    /// `task` has left the core, or the buffer's interrupt has come.
    void end_transaction(Task task, std::uint64_t flags = 0);
    [[nodiscard]] std::uint64_t unpublished() const { return head_ - start_; }
    /// Whether the buffer's interrupt is due. It is then due again after `watermark` more bytes.
    bool passes_watermark(std::uint64_t watermark) {
        if (head_ - wake_up_ < watermark) return false;
        wake_up_ = head_;
        return true;
    }

    perf_event_mmap_page* control = nullptr;
    std::uint8_t* aux = nullptr;
    /// A full buffer stops the event with no flag, as when a transaction finds no room to start.
    bool stops_silently = false;

private:
    void record(std::uint32_t type, std::uint16_t misc, Task task,
                std::initializer_list<std::uint64_t> words, const std::string& text = "");

    std::uint64_t head_ = 0;
    std::uint64_t start_ = 0;
    std::uint64_t wake_up_ = 0;
    bool stopped_ = false;
    bool truncated_ = false;
    std::uint64_t lost_records_ = 0;
};

}  // namespace branchfuzz::testing
