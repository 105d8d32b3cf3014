#pragma once

#include <string>
#include <vector>

#include "tracer/base/dense_index.h"

namespace branchfuzz {

/// Makes the line of each key once. A long trace is mostly the same few lines.
template <typename Key>
class LineCache {
public:
    const std::string& line_of(const Key& key, const auto& make) {
        const std::uint32_t number = keys_.intern(key);
        if (number == lines_.size()) lines_.push_back(make());
        return lines_[number];
    }

private:
    DenseIndex<Key> keys_;
    std::vector<std::string> lines_;
};

}  // namespace branchfuzz
