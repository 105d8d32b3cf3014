#include "tracer/image/recovery/code_sweep.h"

#include <algorithm>
#include <array>

namespace branchfuzz {
namespace {

constexpr std::uint32_t kLongestInstruction = 15;
constexpr std::uint64_t kAlignment = 16;

bool is_direct(Flow flow) {
    return flow == Flow::conditional || flow == Flow::jump || flow == Flow::call;
}

}  // namespace

CodeSweep::CodeSweep(const CodeImage& image) : image_(image) {
    for (const CodeImage::Segment& segment : image.segments())
        marks_.push_back({segment.offset, std::vector<Mark>(segment.code.size())});
}

std::uint32_t CodeSweep::previous(std::uint32_t offset) {
    for (std::uint32_t length = std::min(kLongestInstruction, offset); length > 0; --length) {
        if (mark(offset - length).length == length) return offset - length;
    }
    return kNone;
}

std::vector<std::uint32_t> CodeSweep::block_starts() const {
    std::vector<std::uint32_t> starts;
    std::array<std::uint32_t, 1024> found{};
    for (const auto& [start, marks] : marks_) {
        for (std::size_t first = 0; first < marks.size(); first += found.size()) {
            // Without a branch, which could not be predicted.
            std::size_t count = 0;
            for (std::size_t i = first; i < std::min(first + found.size(), marks.size()); ++i) {
                found[count] = start + i;
                count += marks[i].starts_block ? 1 : 0;
            }
            starts.insert(starts.end(), found.data(), found.data() + count);
        }
    }
    return starts;
}

void CodeSweep::explore(std::uint32_t start) {
    for (pending_.push_back(start); !pending_.empty();) {
        const std::uint32_t at = pending_.back();
        pending_.pop_back();
        mark(at).starts_block = true;
        follow(at);
    }
}

void CodeSweep::follow(std::uint32_t at) {
    bool only_padding = true;
    while (mark(at).length == 0) {
        const InstructionOutline outline = outline_at(image_, at);
        if (outline.length == 0) return;
        const bool is_branch = outline.flow != Flow::onward || outline.is_system_call;
        Mark& here = mark(at);
        here.length = outline.length;
        here.is_branch = is_branch;
        here.is_padding = outline.is_padding;
        // Another function may follow the padding after a call that does not return.
        if (only_padding && !outline.is_padding && at % kAlignment == 0) here.starts_block = true;
        only_padding = is_branch || (only_padding && outline.is_padding);
        if (is_branch) branches_.push_back({at, outline});
        if (outline.reference != kNone) references_.push_back({at, outline.reference});
        if (is_direct(outline.flow)) pending_.push_back(outline.target);

        at += outline.length;
        // A call that ends a function does not return.
        const bool is_call = outline.flow == Flow::call || outline.flow == Flow::indirect_call;
        if (!goes_on(outline.flow) || (is_call && mark(at).is_boundary)) return;
        if (is_branch) mark(at).starts_block = true;
    }
    mark(at).starts_block = true;
}

void CodeSweep::explore_rest(CodeRange area) {
    for (std::uint64_t next = area.start; next < area.end;) {
        const auto at = static_cast<std::uint32_t>(next);
        if (const std::uint8_t length = mark(at).length; length != 0) {
            next += length;
        } else if (const ByteView code = image_.code_at(at); code.empty()) {
            return;
        } else if (code.front() == 0) {
            ++next;
        } else if (const InstructionOutline outline = outline_at(image_, at); outline.is_padding) {
            next += outline.length;
        } else if (const std::uint32_t nonsense = find_nonsense(at); nonsense != kNone) {
            next = (nonsense + kAlignment) & ~(kAlignment - 1);
        } else {
            explore(at);
        }
    }
}

std::uint32_t CodeSweep::find_nonsense(std::uint32_t start) {
    for (std::uint32_t at = start;;) {
        const InstructionOutline outline = outline_at(image_, at);
        if (outline.length == 0 || outline.is_unlikely) return at;
        if (is_direct(outline.flow) && image_.code_at(outline.target).empty()) return at;
        for (std::uint32_t inside = 1; inside < outline.length; ++inside) {
            if (mark(at + inside).length != 0) return at;
        }
        at += outline.length;
        if (!goes_on(outline.flow) || mark(at).length != 0 || mark(at).is_boundary) return kNone;
    }
}

void CodeSweep::sort() {
    // They come in long runs, which suit a merge sort.
    if (!std::ranges::is_sorted(branches_, {}, &Branch::at))
        std::ranges::stable_sort(branches_, {}, &Branch::at);
    std::ranges::sort(references_, {}, &Reference::at);
}

}  // namespace branchfuzz
