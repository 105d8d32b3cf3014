#pragma once

#include <array>
#include <climits>
#include <optional>

#include "tracer/runtime/machine/context.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

/// Asks the kernel for one mapping of this process. Before Linux 6.11 that takes a scan of all
/// those below it.
class MappingQuery {
public:
    /// 0, or the negative errno with which the process's map could not be opened.
    [[nodiscard]] int error() const { return map_.file() ? 0 : map_.file().fd(); }
    /// Can be called once. The mapping's path lasts as long as the query.
    std::optional<serve::Mapping> find(Address address);

private:
    serve::MemoryMap map_;
    std::array<char, PATH_MAX> path_;
};

}  // namespace branchfuzz::runtime
