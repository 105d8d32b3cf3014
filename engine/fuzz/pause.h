#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace branchfuzz {

/// Sleeps, but not once a stop is asked for. Returns whether to go on.
inline bool pause_for(std::chrono::nanoseconds time, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock held(mutex);
    std::condition_variable_any().wait_for(held, stop, time, [] { return false; });
    return !stop.stop_requested();
}

}  // namespace branchfuzz
