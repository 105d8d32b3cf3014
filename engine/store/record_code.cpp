#include "engine/store/record_code.h"

#include <utility>

#include "engine/store/crash_record.h"
#include "engine/store/varint.h"

namespace branchfuzz {
namespace {

std::vector<CodeRange> ranges_to_keep(ModuleId id, const CodeImage& image,
                                      const std::set<Location>& pages) {
    std::vector<CodeRange> ranges;
    for (const CodeImage::Segment& segment : image.segments()) {
        const std::uint64_t end = segment.offset + segment.code.size();
        const std::size_t earlier = ranges.size();
        for (auto page = pages.lower_bound({id, segment.offset / kCodePageSize * kCodePageSize});
             page != pages.end() && page->module == id && page->offset < end; ++page) {
            const std::uint32_t start = std::max(page->offset, segment.offset);
            if (ranges.size() == earlier || ranges.back().end != start) ranges.push_back({start});
            ranges.back().end = static_cast<std::uint32_t>(
                std::min(std::uint64_t{page->offset} + kCodePageSize, end));
        }
    }
    return ranges;
}

}  // namespace

Bytes format_code(ModuleId id, const CodeImage& image, const std::set<Location>& pages) {
    Bytes out;
    append_varint(out, image.function_starts().size());
    std::uint32_t previous = 0;
    for (const std::uint32_t start : image.function_starts())
        append_varint(out, start - std::exchange(previous, start));
    for (const CodeRange range : ranges_to_keep(id, image, pages)) {
        ByteView code = image.code_at(range.start);
        code = code.first(std::min<std::size_t>(code.size(), range.end - range.start));
        append_varint(out, range.start);
        append_varint(out, code.size());
        out.insert(out.end(), code.begin(), code.end());
    }
    return out;
}

CodeImage parse_code(ByteView bytes, std::string identity, std::uint64_t link_address) {
    constexpr std::size_t kMostFunctions = 1 << 24;
    constexpr std::size_t kMostRanges = 1 << 17;
    std::vector<std::uint32_t> starts;
    std::uint64_t start = 0;
    for (std::uint64_t count = take_varint(bytes); count > 0; --count) {
        const std::uint64_t distance = take_varint(bytes);
        if (distance > UINT32_MAX - start || count > kMostFunctions)
            throw DamagedRecord("a module's functions are out of range");
        starts.push_back(static_cast<std::uint32_t>(start += distance));
    }
    std::vector<CodeImage::Segment> segments;
    while (!bytes.empty()) {
        const std::uint64_t offset = take_varint(bytes);
        const std::uint64_t size = take_varint(bytes);
        if (size > bytes.size() || offset > UINT32_MAX - size || segments.size() == kMostRanges)
            throw DamagedRecord("a module's code is out of range");
        const ByteView code = bytes.first(size);
        segments.push_back({static_cast<std::uint32_t>(offset), Bytes(code.begin(), code.end())});
        bytes = bytes.subspan(size);
    }
    return CodeImage::of_parts(std::move(identity), link_address, std::move(segments),
                               std::move(starts));
}

}  // namespace branchfuzz
