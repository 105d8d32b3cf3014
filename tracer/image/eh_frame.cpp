#include "tracer/image/eh_frame.h"

#include <array>
#include <cstring>

namespace branchfuzz {

std::vector<CodeRange> read_eh_frame(ByteView frames, std::uint32_t offset) {
    // On x86-64 an entry starts with four words: the length of the rest; the way to its common
    // part, or 0 if it is one; the distance from this word to its code; and that code's size.
    std::array<std::uint32_t, 4> words{};
    std::vector<CodeRange> ranges;
    for (std::size_t at = 0; at + sizeof words <= frames.size(); at += 4 + std::size_t{words[0]}) {
        std::memcpy(words.data(), &frames[at], sizeof words);
        const auto [length, common, distance, size] = words;
        if (length == 0 || length > frames.size() - at - 4) break;
        const auto start = static_cast<std::uint32_t>(offset + at + 8 + distance);
        if (common != 0 && length >= 12 && start + size > start)
            ranges.push_back({start, start + size});
    }
    return ranges;
}

}  // namespace branchfuzz
