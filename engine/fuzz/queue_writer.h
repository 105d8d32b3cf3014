#pragma once

#include <condition_variable>
#include <exception>
#include <thread>

#include "engine/fuzz/progress.h"

namespace branchfuzz {

/// Writes a campaign's queue from a thread of its own. An input gets its name only once the disk
/// has it, and early in a campaign they come too fast to wait for each, so they go in batches.
class QueueWriter {
public:
    QueueWriter(Shelf& queue, Progress& progress);

    /// Returns its id, and for a large input, which is written at once, its file. It waits while
    /// the disk is full or far behind. For one thread at a time.
    Shelf::Item add(ByteView input, std::string notes);
    /// Waits until all is written. Throws what could not be.
    void flush();

private:
    void serve(const std::stop_token& stop);

    Shelf& queue_;
    Progress& progress_;
    std::size_t next_id_ = queue_.next_id();
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Shelf::NewInput> waiting_;
    /// About the memory of what is not written yet.
    std::size_t unwritten_ = 0;
    bool is_urgent_ = false;
    std::exception_ptr failure_;
    /// When it is stopped, it first writes what waits.
    std::jthread thread_;
};

}  // namespace branchfuzz
