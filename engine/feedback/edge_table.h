#pragma once

#include <cstdint>
#include <mutex>
#include <set>
#include <span>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/model/location.h"

namespace branchfuzz {

using EdgeIndex = std::uint32_t;

/// Gives each edge a dense index, so that no two edges share a bitmap cell.
/// Indices depend on the order of discovery and are never stored. Thread-safe.
class EdgeTable {
public:
    /// Adds the index of each of `edges` to `indices`.
    void intern(std::span<const Edge> edges, std::vector<EdgeIndex>& indices) {
        const std::scoped_lock held(mutex_);
        for (const Edge& edge : edges) indices.push_back(edges_.intern(edge));
    }

    [[nodiscard]] Edge at(EdgeIndex index) const {
        const std::scoped_lock held(mutex_);
        return edges_.keys()[index];
    }

    /// Those in which an edge starts.
    [[nodiscard]] std::set<ModuleId> modules() const {
        const std::scoped_lock held(mutex_);
        std::set<ModuleId> found;
        for (const Edge& edge : edges_.keys()) {
            if (!edge.from.is_outside()) found.insert(edge.from.module);
        }
        return found;
    }

private:
    mutable std::mutex mutex_;
    DenseIndex<Edge> edges_;
};

}  // namespace branchfuzz
