#include "tracer/serve/module_marks.h"

#include <algorithm>

namespace branchfuzz::serve {

std::span<abi::CodeMark> marks_of(abi::Channel& channel, abi::ModuleNumber module) {
    if (module == 0 || module >= abi::ModuleList::kCapacity || !channel.settings.has_marks())
        return {};
    abi::MarkList::Part& part = channel.marks.parts[module];
    while (part.is_ready == 0) {
        // In advance, since the server may look at the clock at any moment.
        constexpr std::int64_t kAdvance = 100 * abi::kMillisecond;
        const std::int64_t start = abi::now();
        channel.control.run.excused += kAdvance;
        part.is_wanted = true;
        channel.marks.has_question = true;
        abi::ring(channel.control.doorbell);
        abi::wait_while(part.is_ready, 0, kAdvance / 2);
        channel.control.run.excused += abi::now() - start - kAdvance;
    }
    return channel.marks.of(module);
}

std::span<abi::CodeMark> marks_at(abi::Channel& channel, abi::Place place) {
    const std::span<abi::CodeMark> marks = marks_of(channel, place.module);
    const auto found = std::ranges::equal_range(marks, place.offset, {}, &abi::CodeMark::offset);
    return {found.begin(), found.end()};
}

const abi::CodeMark* mark_around(abi::Channel& channel, abi::Place place) {
    const std::span<abi::CodeMark> marks = marks_of(channel, place.module);
    auto after = std::ranges::upper_bound(marks, place.offset, {}, &abi::CodeMark::offset);
    while (after != marks.begin()) {
        if ((--after)->has_extent()) return place.offset < after->end ? &*after : nullptr;
    }
    return nullptr;
}

}  // namespace branchfuzz::serve
