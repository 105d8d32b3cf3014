#include "engine/replay/stack_listing.h"

#include "engine/replay/labels.h"
#include "engine/replay/loop_folding.h"

namespace branchfuzz {
namespace {

std::string frame_text(CodeGuide& guide, const StackFrame& frame) {
    if (frame.kind == StackFrame::Kind::entry) return "code that is not covered";
    if (frame.kind == StackFrame::Kind::signal)
        return "the kernel, to handle " + signal_name(frame.signal);
    // A covered callee's name is in the line above. One with no name is told by where it starts.
    std::string callee = callee_name(guide, frame.site, frame.callee);
    if (!frame.callee.is_outside() && !guide.facts_of(frame.callee).is_stub)
        callee = callee.empty() ? guide.modules().describe(frame.callee) : "";
    return fmt::format("{}{}{}", place_text(guide, frame.site),
                       callee.empty() ? "" : " -> " + callee,
                       frame.kind == StackFrame::Kind::tail_call ? " (tail call)" : "");
}

/// `first` is the number of the first frame.
void write_frames(CodeGuide& guide, std::span<const StackFrame> frames, std::uint64_t first,
                  Output& out) {
    constexpr std::size_t kMostLines = 24;
    DenseIndex<TraceStep> kinds;
    std::vector<std::uint32_t> items;
    for (const StackFrame& frame : frames)
        items.push_back(kinds.intern({frame.site, {}, static_cast<std::uint32_t>(frame.kind)}));
    const std::vector<FoldedLine> lines = fold_loops(items);
    for (const FoldedLine& line : std::span(lines).first(std::min(lines.size(), kMostLines))) {
        if (line.is_heading()) {
            out.write(heading_of(line, false));
        } else {
            const std::string number =
                line.depth == 0 ? fmt::format("#{} ", first + line.index) : "";
            out.print("{}{}{}\n", indent_of(line), number, frame_text(guide, frames[line.index]));
        }
    }
    if (lines.size() > kMostLines) out.write("  ...\n");
}

}  // namespace

void write_stack(CodeGuide& guide, const Ending& ending, const std::string& innermost,
                 Output& out) {
    if (!innermost.empty()) out.print("  #0 {}\n", innermost);
    std::span<const StackFrame> frames = ending.stack;
    // Every stack starts in the kernel or the loader, which is not worth a line.
    if (!frames.empty() && frames.back().kind == StackFrame::Kind::entry)
        frames = frames.first(frames.size() - 1);
    const std::size_t inner = std::min<std::size_t>(ending.omitted_after, frames.size());
    const std::uint64_t first = innermost.empty() ? 0 : 1;
    if (ending.omitted == 0) {
        write_frames(guide, frames, first, out);
    } else {
        write_frames(guide, frames.first(inner), first, out);
        out.print("  ... {} ...\n", count_of(ending.omitted, "more frame", "more frames"));
        write_frames(guide, frames.subspan(inner), first + inner + ending.omitted, out);
    }
    if (ending.partial) out.write("  ... and calls that the trace does not hold\n");
}

}  // namespace branchfuzz
