#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "tracer/decode/stream_decoder.h"

namespace branchfuzz {

/// The gaps of a recording, by cause and with their offsets in the file.
class GapReport {
public:
    /// The decoder's next `size` bytes come from `file_offset`.
    void note_source(std::uint64_t file_offset, std::size_t size);
    void add(const Gap& gap);
    void add_at(Gap::Cause cause, std::uint64_t file_offset);

    [[nodiscard]] std::uint64_t count() const { return count_; }
    /// A line for each cause. `explain` says why a module has no code.
    [[nodiscard]] std::string describe(const std::function<std::string(ModuleId)>& explain) const;

private:
    struct Source {
        std::uint64_t stream_offset;
        std::uint64_t file_offset;
    };

    struct Group {
        std::uint64_t count = 0;
        /// The first few, and the address of the very first.
        std::set<std::uint64_t> offsets;
        RuntimeAddress address{};
    };

    void add(const Gap& gap, std::uint64_t file_offset);

    /// The last few. A decoder is never far behind.
    std::deque<Source> sources_;
    std::uint64_t fed_ = 0;
    std::map<std::pair<Gap::Cause, ModuleId>, Group> groups_;
    std::uint64_t count_ = 0;
};

}  // namespace branchfuzz
