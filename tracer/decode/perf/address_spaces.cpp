#include "tracer/decode/perf/address_spaces.h"

namespace branchfuzz::perf {

void AddressSpaces::map(std::uint32_t pid, std::uint64_t when, const CodeLayout::Range& range) {
    // Past this, 512 MB, a replaced mapping is forgotten, and what ran in it makes a gap.
    constexpr std::size_t kMostCopied = 1 << 24;
    if (processes_.empty()) first_pid_ = pid;
    std::vector<Entry>& epochs = processes_[pid];
    if (epochs.empty()) epochs.push_back({when, std::make_shared<CodeLayout>()});
    const CodeLayout& last = *epochs.back().layout;
    const bool conflicts = last.conflicts_with(range);
    if ((conflicts || epochs.back().layout.use_count() > 1) && ranges_copied_ < kMostCopied) {
        ranges_copied_ += last.ranges().size();
        auto copy = std::make_shared<CodeLayout>(last);
        if (conflicts) epochs.push_back({when});
        epochs.back().layout = std::move(copy);
    }
    epochs.back().layout->add(RuntimeAddress{range.start}, range.size, range.first);
}

void AddressSpaces::fork(std::uint32_t parent, std::uint32_t child, std::uint64_t when) {
    const auto known = processes_.find(parent);
    if (parent != child && known != processes_.end())
        processes_[child].push_back({when, known->second.back().layout});
}

AddressSpaces::Epoch AddressSpaces::at(std::uint32_t pid, std::uint64_t when) const {
    const auto known = processes_.find(pid);
    if (known == processes_.end()) return nullptr;
    const std::vector<Entry>& epochs = known->second;
    return (std::ranges::upper_bound(epochs.begin() + 1, epochs.end(), when, {}, &Entry::since) - 1)
        ->layout;
}

bool AddressSpaces::is_constant(std::uint32_t pid) const {
    const auto known = processes_.find(pid);
    return known == processes_.end() || known->second.size() == 1;
}

}  // namespace branchfuzz::perf
