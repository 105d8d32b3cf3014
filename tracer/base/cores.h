#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "tracer/base/descriptor.h"

namespace branchfuzz {

/// How many cores this process may use, by its affinity and its cgroup's quota.
std::size_t available_cores();

/// Spreads the processes of one machine over its cores, even if they start at the same moment. A
/// claim lasts as long as this object, or its process.
class CoreClaims {
public:
    /// Claims exclude each other within a `realm`.
    explicit CoreClaims(std::string realm = "branchfuzz") : realm_(std::move(realm)) {}

    /// A core for each of `count` workers: first those that no other has claimed, and of those the
    /// idle ones. Cores repeat if there are too few.
    std::vector<int> choose(std::size_t count);

private:
    bool claim(int core);

    std::string realm_;
    std::map<int, Descriptor> held_;
};

/// Chooses with claims that last as long as this process.
std::vector<int> choose_cores(std::size_t count);

/// Keeps the calling thread on `core`. Cheap if it already is.
void pin_thread(int core);

}  // namespace branchfuzz
