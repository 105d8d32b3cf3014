#include "engine/crash/shrinker.h"

#include <algorithm>
#include <bit>

#include "tracer/base/hash.h"

namespace branchfuzz {

void Shrinker::run() {
    do {
        while (remove_blocks() || shorten_counted()) {
        }
    } while (blank(0, best_.size()));
}

bool Shrinker::remove_blocks() {
    bool removed = false;
    for (std::size_t size = std::bit_ceil(best_.size()); size > 0; size /= 2)
        removed = remove_each(size, size) || removed;
    // A record or a token goes only as a whole, and may have any length and start anywhere.
    constexpr std::size_t kMostTries = 8192;
    for (std::size_t size = 2; !removed && size < best_.size() && size * best_.size() <= kMostTries;
         ++size) {
        removed = remove_each(size, 1);
    }
    return removed;
}

// From the end, since what follows a part is more often unused than what leads to it.
bool Shrinker::remove_each(std::size_t size, std::size_t step) {
    bool removed = false;
    for (std::size_t start = (best_.size() + step - 1) / step * step; start > 0;) {
        start -= step;
        if (start < best_.size()) removed = attempt(without(start, size)) || removed;
    }
    return removed;
}

/// Takes each byte for the length of what follows it, and cuts that short.
bool Shrinker::shorten_counted() {
    constexpr std::size_t kLongestInput = 4096;
    bool removed = false;
    for (std::size_t at = 0; at < best_.size() && best_.size() <= kLongestInput; ++at) {
        for (std::size_t cut = std::bit_floor(best_[at]); cut > 0; cut /= 2) {
            const std::size_t end = at + 1 + best_[at];
            if (cut > best_[at] || end > best_.size()) continue;
            Bytes candidate = without(end - cut, cut);
            candidate[at] -= cut;
            removed = attempt(std::move(candidate)) || removed;
        }
    }
    return removed;
}

Bytes Shrinker::without(std::size_t start, std::size_t size) const {
    Bytes rest = best_;
    const auto from = rest.begin() + static_cast<std::ptrdiff_t>(start);
    rest.erase(from, from + static_cast<std::ptrdiff_t>(std::min(size, best_.size() - start)));
    return rest;
}

bool Shrinker::blank(std::size_t start, std::size_t size) {
    Bytes candidate = best_;
    std::ranges::fill(std::span(candidate).subspan(start, size), '0');
    if (candidate == best_) return false;
    if (attempt(std::move(candidate))) return true;
    if (size == 1) return false;
    const bool first_half = blank(start, size / 2);
    return blank(start + (size / 2), size - (size / 2)) || first_half;
}

bool Shrinker::attempt(Bytes candidate) {
    const std::uint64_t hash = hash_bytes(candidate);
    if (refused_.contains(hash)) return false;
    if (!keeps_(candidate)) {
        refused_.insert(hash);
        return false;
    }
    best_ = std::move(candidate);
    return true;
}

}  // namespace branchfuzz
