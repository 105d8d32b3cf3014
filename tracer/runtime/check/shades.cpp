#include "tracer/runtime/check/shades.h"

#include <bit>
#include <cstring>

namespace branchfuzz::runtime::check {
namespace {

/// The first address whose shade has one of `bits`.
Address first_with(Range range, std::uint8_t bits) {
    constexpr std::uint64_t kEachByte = 0x0101'0101'0101'0101;
    // The shadow goes on past the end of any range.
    for (Address at = range.start; at < range.end; at += sizeof(std::uint64_t)) {
        std::uint64_t shades = 0;
        std::memcpy(&shades, shade_of(at), sizeof shades);
        if (const std::uint64_t found = shades & (kEachByte * bits); found != 0)
            return std::min(at + (std::countr_zero(found) / 8), range.end);
    }
    return range.end;
}

Address first_fresh(Range range) {
    return first_with(range, static_cast<std::uint8_t>(Shade::fresh));
}

/// The end of the bytes from the start of `range` that have the shade of its first.
Address end_of_run(Range range) {
    const Shade* const first = shade_of(range.start);
    const auto is_other = [&](Shade shade) { return shade != *first; };
    return range.start + (std::find_if(first, first + range.size(), is_other) - first);
}

}  // namespace

void paint(Range range, Shade shade) {
    std::memset(shade_of(range.start), static_cast<int>(shade), range.size());
}

Address first_forbidden(Range range) {
    return first_with(range, static_cast<std::uint8_t>(Shade::forbidden));
}

Address first_uninitialised(Range range) {
    return first_with(range, static_cast<std::uint8_t>(Shade::fresh) |
                                 static_cast<std::uint8_t>(Shade::undefined));
}

Address first_shaded(Range range) {
    return first_with(range, 0xff);
}

// The shades of a large block are mostly pages that nothing has touched, and stay so.
void settle(Range range) {
    constexpr std::uint64_t kPiece = abi::kPageSize;
    while ((range.start = first_uninitialised(range)) != range.end) {
        const Range piece{
            range.start, first_forbidden({range.start, std::min(range.end, range.start + kPiece)})};
        paint(piece, Shade::initialised);
        range.start = piece.end;
    }
}

bool has_unseen_store(Range range) {
    for (; (range.start = first_fresh(range)) != range.end; ++range.start) {
        if (std::uint8_t byte = 0; !read_guest(range.start, byte) || byte != kFreshByte)
            return true;
    }
    return false;
}

void zero_fresh(Range range) {
    static constexpr std::array<std::uint8_t, 256> kZeroes{};
    while ((range.start = first_fresh(range)) != range.end) {
        const Range run{
            range.start,
            end_of_run({range.start, std::min(range.end, range.start + kZeroes.size())})};
        write_guest(run.start, kZeroes.data(), run.size());
        paint(run, Shade::undefined);
        range.start = run.end;
    }
}

void copy_shades(Address to, Range from) {
    if (first_uninitialised(from) == from.end) return settle({to, to + from.size()});
    std::memmove(shade_of(to), shade_of(from.start), from.size());
}

}  // namespace branchfuzz::runtime::check
