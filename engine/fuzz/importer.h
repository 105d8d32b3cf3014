#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "engine/fuzz/known_inputs.h"
#include "engine/store/inbox.h"

namespace branchfuzz {

/// Watches an inbox from a thread of its own, and hands out what comes in batches. Thread-safe.
class Importer {
public:
    /// It has looked once when it returns.
    explicit Importer(Inbox inbox);

    /// A batch of the latest delivery, so that a backlog does not hold up what is new.
    std::optional<Inbox::Delivery> next();

private:
    void look();
    void watch(const std::stop_token& stop);

    Inbox inbox_;
    std::chrono::nanoseconds look_time_{};
    std::mutex mutex_;
    /// Each with its files in reverse.
    std::vector<Inbox::Delivery> waiting_;
    std::jthread thread_;
};

/// The contents of those files that are not known, as they then are.
std::vector<Bytes> read_new_inputs(const std::vector<std::string>& files, std::size_t largest,
                                   KnownInputs& known);

}  // namespace branchfuzz
