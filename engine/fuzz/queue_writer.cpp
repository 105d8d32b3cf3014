#include "engine/fuzz/queue_writer.h"

#include "engine/fuzz/disk_room.h"
#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

/// Each counts as a page more, which bounds their number too.
constexpr std::size_t kFileOverhead = 4096;
constexpr std::size_t kMostUnwritten = 8 << 20;

}  // namespace

QueueWriter::QueueWriter(Shelf& queue, Progress& progress)
    : queue_(queue),
      progress_(progress),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

Shelf::Item QueueWriter::add(ByteView input, std::string notes) {
    if (input.size() > kLargestSmallInput) {
        flush();
        ++next_id_;
        return with_room(progress_, [&] { return queue_.add(input, notes); });
    }
    std::unique_lock held(mutex_);
    if (unwritten_ > kMostUnwritten || progress_.waiting_for_room != 0 || failure_) {
        held.unlock();
        flush();
        held.lock();
    }
    waiting_.push_back({{input.begin(), input.end()}, std::move(notes)});
    unwritten_ += input.size() + kFileOverhead;
    if (waiting_.size() == 1) changed_.notify_all();
    return {next_id_++};
}

void QueueWriter::flush() {
    std::unique_lock held(mutex_);
    is_urgent_ = true;
    changed_.notify_all();
    changed_.wait(held, [&] { return unwritten_ == 0 || failure_; });
    is_urgent_ = false;
    if (failure_) std::rethrow_exception(failure_);
}

void QueueWriter::serve(const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kBetweenBatches(250);
    std::unique_lock held(mutex_);
    while (changed_.wait(held, stop, [&] { return !waiting_.empty(); })) {
        std::deque<Shelf::NewInput> batch = std::exchange(waiting_, {});
        const std::size_t size = unwritten_;
        held.unlock();
        std::exception_ptr failure;
        try {
            while (!batch.empty()) with_room(progress_, [&] { queue_.add_some(batch); });
        } catch (...) {
            failure = std::current_exception();
            progress_.stop();
        }
        held.lock();
        failure_ = failure;
        unwritten_ -= size;
        changed_.notify_all();
        if (failure_) return;
        changed_.wait_for(held, stop, kBetweenBatches,
                          [&] { return is_urgent_ && !waiting_.empty(); });
    }
}

}  // namespace branchfuzz
