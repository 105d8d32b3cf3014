#pragma once

#include <mutex>
#include <unordered_set>

#include "tracer/base/hash.h"

namespace branchfuzz {

/// The contents that are in the corpus, or have been offered to it from outside. Thread-safe.
class KnownInputs {
public:
    /// Returns whether it was new.
    bool add(ByteView input) {
        const std::uint64_t hash = hash_bytes(input);
        const std::scoped_lock held(mutex_);
        return hashes_.insert(hash).second;
    }

private:
    std::mutex mutex_;
    std::unordered_set<std::uint64_t> hashes_;
};

}  // namespace branchfuzz
