#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "tracer/runtime/machine/range.h"
#include "tracer/serve/file.h"

namespace branchfuzz::runtime {

/// What /proc/self/pagemap tells of a fork's pages. It needs no privilege.
///
/// Each answer has a bit for each page of a range of at most `kMostPages`. Where the map cannot be
/// read, every page may be anything, and all bits are set.
class PageMap {
public:
    static constexpr std::size_t kMostPages = 64;

    /// Keeps the map, at descriptor `lowest` or above, if it shows a write to `writable`.
    void open(int lowest, Address writable);
    void close() { file_ = {}; }

    /// The pages that this process has written since it was forked: they are its own alone.
    [[nodiscard]] std::uint64_t written(Range range) const;
    /// The pages that hold anything but zeroes or their file's content.
    [[nodiscard]] std::uint64_t filled(Range range) const;

private:
    template <typename Predicate>
    std::uint64_t select(Range range, Predicate is_wanted) const;

    serve::File file_;
};

/// The first stretch of `range` that has pages, which is empty if there is none. It costs nothing
/// for the rest, however large. Nothing before Linux 6.7.
std::optional<Range> find_first_used(Range range);

/// Calls `visit(first, count)` for each run of set bits.
template <typename Visit>
void for_each_run(std::uint64_t bits, Visit visit) {
    while (bits != 0) {
        const int first = std::countr_zero(bits);
        visit(static_cast<std::size_t>(first),
              static_cast<std::size_t>(std::countr_one(bits >> first)));
        bits &= bits + (std::uint64_t{1} << first);
    }
}

}  // namespace branchfuzz::runtime
