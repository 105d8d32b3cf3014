#include "engine/crash/shrinker.h"

#include <algorithm>
#include <bit>

#include "tracer/base/hash.h"

namespace branchfuzz {

void Shrinker::run() {
    do {
        while (remove_blocks()) {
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
        if (start >= best_.size()) continue;
        Bytes candidate = best_;
        const auto from = candidate.begin() + static_cast<std::ptrdiff_t>(start);
        candidate.erase(from,
                        from + static_cast<std::ptrdiff_t>(std::min(size, best_.size() - start)));
        removed = attempt(std::move(candidate)) || removed;
    }
    return removed;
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
