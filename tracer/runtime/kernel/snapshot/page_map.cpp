#include "tracer/runtime/kernel/snapshot/page_map.h"

#include <sys/ioctl.h>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

// Bits of an entry (Linux, Documentation/admin-guide/mm/pagemap.rst).
constexpr std::uint64_t kPresent = std::uint64_t{1} << 63;
constexpr std::uint64_t kSwapped = std::uint64_t{1} << 62;
constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
constexpr std::uint64_t kExclusive = std::uint64_t{1} << 56;

/// The argument of PAGEMAP_SCAN, which Debian 12's headers lack.
struct Scan {
    struct Region {
        Range range;
        std::uint64_t categories;
    };
    static constexpr std::uint64_t kPresentOrSwapped = (1 << 3) | (1 << 4);

    std::uint64_t size = sizeof(Scan);
    std::uint64_t flags = 0;
    Range range;
    Address walk_end = 0;
    Region* regions;
    std::uint64_t region_count = 1;
    std::uint64_t most_pages = 0;
    std::uint64_t inverted = 0;
    std::uint64_t all_of = 0;
    std::uint64_t any_of = kPresentOrSwapped;
    std::uint64_t returned = kPresentOrSwapped;
};

}  // namespace

std::optional<Range> find_first_used(Range range) {
    Scan::Region found{};
    Scan scan{.range = range, .regions = &found};
    if (sys(SYS_ioctl, serve::open_proc(0, "pagemap").fd(), _IOWR('f', 16, Scan), &scan) < 0)
        return std::nullopt;
    return found.range;
}

void PageMap::open(int lowest, Address writable) {
    file_ = serve::open_proc(0, "pagemap");
    if (std::uint8_t byte = 0; read_guest(writable, byte)) write_guest(writable, byte);
    if (written(Range::of_pages(abi::page_floor(writable), 1)) == 0 || !file_.move_to(lowest))
        close();
}

template <typename Predicate>
std::uint64_t PageMap::select(Range range, Predicate is_wanted) const {
    std::array<std::uint64_t, kMostPages> entries;
    const std::size_t count = range.size() / abi::kPageSize;
    const auto size = static_cast<long>(count * sizeof entries[0]);
    const bool is_known = file_ && sys(SYS_pread64, file_.fd(), entries.data(), size,
                                       range.start / abi::kPageSize * sizeof entries[0]) == size;
    std::uint64_t pages = 0;
    for (std::size_t i = 0; i < count; ++i) {
        if (!is_known || (entries[i] & kSwapped) != 0 || is_wanted(entries[i]))
            pages |= std::uint64_t{1} << i;
    }
    return pages;
}

std::uint64_t PageMap::written(Range range) const {
    return select(
        range, [](std::uint64_t entry) { return (entry & (kOfFile | kExclusive)) == kExclusive; });
}

std::uint64_t PageMap::filled(Range range) const {
    return select(range,
                  [](std::uint64_t entry) { return (entry & (kOfFile | kPresent)) == kPresent; });
}

}  // namespace branchfuzz::runtime
