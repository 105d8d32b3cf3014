#include "tracer/sources/gap_report.h"

#include <fmt/format.h>

namespace branchfuzz {

void GapReport::note_source(std::uint64_t file_offset, std::size_t size) {
    constexpr std::size_t kMostSources = 1 << 16;
    const bool goes_on = !sources_.empty() && file_offset - sources_.back().file_offset ==
                                                  fed_ - sources_.back().stream_offset;
    if (!goes_on) sources_.push_back({fed_, file_offset});
    if (sources_.size() > kMostSources) sources_.pop_front();
    fed_ += size;
}

void GapReport::add(const Gap& gap) {
    const auto after = std::ranges::upper_bound(sources_, gap.offset, {}, &Source::stream_offset);
    const Source source = after == sources_.begin() ? Source{} : *(after - 1);
    add(gap, source.file_offset + (gap.offset - source.stream_offset));
}

void GapReport::add_at(Gap::Cause cause, std::uint64_t file_offset) {
    add({cause}, file_offset);
}

void GapReport::add(const Gap& gap, std::uint64_t file_offset) {
    constexpr std::size_t kMostOffsets = 8;
    Group& group = groups_[{gap.cause, gap.module}];
    ++count_;
    ++group.count;
    if (*group.offsets.insert(file_offset).first == *group.offsets.begin())
        group.address = gap.address;
    if (group.offsets.size() > kMostOffsets) group.offsets.erase(std::prev(group.offsets.end()));
}

std::string GapReport::describe(const std::function<std::string(ModuleId)>& explain) const {
    std::string text;
    bool lacks_code = false;
    for (const auto& [key, group] : groups_) {
        const auto [cause, module] = key;
        std::string why = "trace was lost while recording";
        if (cause == Gap::Cause::corrupt) why = "the file is cut or corrupt";
        if (cause == Gap::Cause::mismatch) why = "the trace does not fit the code";
        if (cause == Gap::Cause::missing_code) {
            why = module != ModuleId::none ? "code is missing: " + explain(module)
                                           : fmt::format("no code is known at address {:#x}",
                                                         static_cast<std::uint64_t>(group.address));
        }
        lacks_code =
            lacks_code || cause == Gap::Cause::missing_code || cause == Gap::Cause::mismatch;
        text += fmt::format("\n{} where {}; at offset{} {:#x}{}", group.count, why,
                            group.count == 1 ? "" : "s", fmt::join(group.offsets, ", "),
                            group.count > group.offsets.size() ? ", ..." : "");
    }
    if (lacks_code)
        text += "\nGive the very files that ran, with --symfs DIR or --image FILE@ADDRESS.";
    return text;
}

}  // namespace branchfuzz
