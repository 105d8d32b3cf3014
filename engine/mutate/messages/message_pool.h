#pragma once

#include <deque>
#include <mutex>
#include <unordered_set>

#include "engine/edit/message_list.h"
#include "engine/mutate/random.h"
#include "tracer/base/hash.h"

namespace branchfuzz {

/// The messages that seeds have, and those with which a list has reached new edges. Most of a
/// corpus repeats a few messages, and here a rare command counts as much as those. Thread-safe.
class MessagePool {
public:
    /// Takes the messages that it has not seen.
    void add(const Mutant& list) {
        const std::scoped_lock held(mutex_);
        for (Mutant& message : split_messages(list.data, list.layout)) {
            if (message.data.size() > kLongest || !known_.insert(hash_bytes(message.data)).second)
                continue;
            if (messages_.size() == kMost) messages_.pop_front();
            messages_.push_back(std::move(message));
        }
    }

    /// Some at random, the shorter the likelier; none if it is empty.
    [[nodiscard]] std::vector<Mutant> sample(std::size_t count, Random& random) const {
        const std::scoped_lock held(mutex_);
        std::vector<Mutant> chosen;
        while (!messages_.empty() && chosen.size() < count) {
            const Mutant& first = random.pick(messages_);
            const Mutant& second = random.pick(messages_);
            chosen.push_back(first.data.size() < second.data.size() ? first : second);
        }
        return chosen;
    }

private:
    static constexpr std::size_t kMost = 4096;
    static constexpr std::size_t kLongest = 16 << 10;

    mutable std::mutex mutex_;
    std::deque<Mutant> messages_;
    std::unordered_set<std::uint64_t> known_;
};

}  // namespace branchfuzz
