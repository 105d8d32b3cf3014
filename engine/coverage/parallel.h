#pragma once

#include <cstddef>
#include <functional>

namespace branchfuzz {

/// Calls `work` for each index below `count`, on all cores. It keeps TBB's headers in few files.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace branchfuzz
