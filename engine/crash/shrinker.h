#pragma once

#include <functional>
#include <unordered_set>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// Makes an input short and plain, and keeps some property of it. It takes out blocks of every size
/// from half of it to one byte, also with a byte that counts them, and then sets what it can to
/// '0', until neither helps.
class Shrinker {
public:
    using Test = std::function<bool(ByteView)>;

    /// `keeps` says whether an input has the property. It is not asked twice about one.
    Shrinker(Bytes input, Test keeps) : best_(std::move(input)), keeps_(std::move(keeps)) {}

    void run();
    /// It has the property at every moment, so also after `run` has thrown.
    [[nodiscard]] const Bytes& best() const { return best_; }

private:
    bool remove_blocks();
    bool remove_each(std::size_t size, std::size_t step);
    bool shorten_counted();
    [[nodiscard]] Bytes without(std::size_t start, std::size_t size) const;
    bool blank(std::size_t start, std::size_t size);
    bool attempt(Bytes candidate);

    Bytes best_;
    Test keeps_;
    std::unordered_set<std::uint64_t> refused_;
};

}  // namespace branchfuzz
