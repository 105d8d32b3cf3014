#include "tracer/image/recovery/landmarks.h"

#include <algorithm>

namespace branchfuzz {

Landmarks::Landmarks(const CodeImage& image, const Symbols& symbols)
    : starts(image.function_starts()) {
    if (const ModuleFile* file = symbols.file()) {
        ModuleFile::Layout layout = file->layout();
        areas = std::move(layout.code);
        stubs = std::move(layout.stubs);
        functions = std::move(layout.functions);
        starts.insert(starts.end(), layout.entries.begin(), layout.entries.end());
        slots = file->slots();
    }
    for (const Symbol& symbol : symbols.functions()) {
        starts.push_back(symbol.offset);
        if (symbol.size != 0 && !symbol.is_stub)
            functions.push_back({symbol.offset, symbol.offset + symbol.size});
    }
    std::ranges::sort(functions);
    for (const CodeRange function : functions) starts.push_back(function.start);
    if (!areas.empty()) return;
    // Without section headers, an executable segment may hold data before and after its code.
    for (const CodeImage::Segment& segment : image.segments()) {
        CodeRange area{segment.offset,
                       static_cast<std::uint32_t>(segment.offset + segment.code.size())};
        if (!functions.empty()) {
            area = {std::max(area.start, functions.front().start),
                    std::min(area.end, functions.back().end)};
        }
        areas.push_back(area);
    }
}

std::optional<CodeRange> Landmarks::function_around(std::uint32_t offset) const {
    const auto after = std::ranges::upper_bound(functions, offset, {}, &CodeRange::start);
    if (after == functions.begin() || !(after - 1)->contains(offset)) return std::nullopt;
    return *(after - 1);
}

bool Landmarks::is_stub(std::uint32_t offset) const {
    return std::ranges::any_of(stubs, [&](CodeRange area) { return area.contains(offset); });
}

}  // namespace branchfuzz
