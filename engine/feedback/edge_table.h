#pragma once

#include <cstdint>
#include <mutex>

#include "tracer/base/dense_index.h"
#include "tracer/model/location.h"

namespace branchfuzz {

using EdgeIndex = std::uint32_t;

/// Gives each edge a dense index, so that no two edges share a bitmap cell.
/// Indices depend on the order of discovery and are never stored. Thread-safe.
class EdgeTable {
public:
    EdgeIndex intern(Edge edge) {
        const std::scoped_lock held(mutex_);
        return edges_.intern(edge);
    }

    [[nodiscard]] Edge at(EdgeIndex index) const {
        const std::scoped_lock held(mutex_);
        return edges_.keys()[index];
    }

private:
    mutable std::mutex mutex_;
    DenseIndex<Edge> edges_;
};

}  // namespace branchfuzz
