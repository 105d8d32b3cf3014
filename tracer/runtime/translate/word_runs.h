/// Run-length coding of 64-bit words. Most of a small cache is tables that repeat one word.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace branchfuzz::runtime {

/// Writes at most one word more than it is given, and returns the end of what it has written. Each
/// piece is a header, some words, and how often the last of them repeats.
inline std::uint64_t* pack_runs(std::span<const std::uint64_t> words, std::uint64_t* to) {
    constexpr std::ptrdiff_t kLeastRun = 8;
    auto first = words.begin();
    for (auto at = first; at != words.end();) {
        const auto end = std::find_if(at, words.end(), [&](auto word) { return word != *at; });
        if (end - at >= kLeastRun || end == words.end()) {
            *to++ = static_cast<std::uint64_t>(at + 1 - first) << 32 | (end - at - 1);
            to = std::copy(first, at + 1, to);
            first = end;
        }
        at = end;
    }
    return to;
}

/// Fills `words`, and returns the rest of `packed`. That may change meanwhile: nothing outside the
/// two is touched.
inline std::span<const std::uint64_t> unpack_runs(std::span<const std::uint64_t> packed,
                                                  std::span<std::uint64_t> words) {
    while (!words.empty() && !packed.empty()) {
        const std::uint64_t header = __atomic_load_n(packed.data(), __ATOMIC_RELAXED);
        const std::size_t count = header >> 32;
        const std::size_t repeats = header & UINT32_MAX;
        if (count == 0 || count >= packed.size() || count + repeats > words.size()) break;
        std::ranges::copy(packed.subspan(1, count), words.begin());
        std::ranges::fill(words.subspan(count, repeats), std::uint64_t{words[count - 1]});
        packed = packed.subspan(1 + count);
        words = words.subspan(count + repeats);
    }
    return packed;
}

}  // namespace branchfuzz::runtime
