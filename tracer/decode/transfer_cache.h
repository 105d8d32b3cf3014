#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tracer/decode/code_layout.h"
#include "tracer/decode/flow_graph.h"

namespace branchfuzz {

/// The step that an IP packet took when it last came in a state. An address means something only in
/// a layout, so the cache also keeps the current one.
class TransferCache {
public:
    struct Entry {
        std::uint64_t ip = 0;
        /// The state, and above that the packet's opcode and the `context`.
        std::uint64_t key = 0;
        FlowGraph::Step step;
    };

    static std::uint64_t key_of(std::size_t state, std::uint8_t opcode, std::uint64_t context) {
        return state | std::uint64_t{opcode} << 32 | context;
    }
    [[nodiscard]] std::uint64_t context(CpuMode mode) const {
        return std::uint64_t{static_cast<std::uint8_t>(mode)} << 38 |
               std::uint64_t{layouts_.front().second} << 40;
    }
    /// Null if there is none. `entries` are those of a cache.
    static const Entry* find(const Entry* entries, std::size_t state, std::uint64_t key,
                             std::uint64_t ip) {
        const Entry* entry = &entries[index_of(state, ip)];
        if (entry->key == key && entry->ip == ip) [[likely]]
            return entry;
        for (const Entry& later : std::span(entry + 1, kWays - 1)) {
            if (later.key == key && later.ip == ip) return &later;
        }
        return nullptr;
    }
    /// It takes the first of its places, and those that were there move on.
    void add(std::size_t state, Entry entry) {
        if (find(entries(), state, entry.key, entry.ip) != nullptr) return;
        for (Entry& place : std::span(entries_).subspan(index_of(state, entry.ip), kWays)) {
            std::swap(place, entry);
            if (entry.key == 0) return;
        }
    }

    [[nodiscard]] const Entry* entries() const { return entries_.data(); }
    void clear() { std::ranges::fill(entries_, Entry{}); }

    [[nodiscard]] const CodeLayout& layout() const { return layouts_.front().first; }
    void set_layout(const CodeLayout& layout) {
        constexpr std::size_t kMostRemembered = 16;
        constexpr std::uint32_t kMostNumbers = 1U << 24;
        if (layout_count_ + 1 == kMostNumbers) {
            clear();
            layouts_.clear();
            layout_count_ = 0;
        }
        auto known = std::ranges::find(layouts_, layout, &Numbered::first);
        if (known == layouts_.end()) {
            if (layouts_.size() == kMostRemembered) layouts_.pop_back();
            known = layouts_.emplace(layouts_.end(), layout, ++layout_count_);
        }
        std::rotate(layouts_.begin(), known, known + 1);
    }

private:
    static constexpr unsigned kIndexBits = 15;
    static constexpr std::size_t kWays = 3;

    /// The state comes last, since the hot loop has the address early.
    static std::size_t index_of(std::size_t state, std::uint64_t ip) {
        return (((ip * 0x9e3779b97f4a7c15) >> (64 - kIndexBits)) + (state / 8)) %
               (1U << kIndexBits);
    }

    using Numbered = std::pair<CodeLayout, std::uint32_t>;

    std::vector<Entry> entries_ = std::vector<Entry>((1U << kIndexBits) + kWays);
    /// The last few, the current one first. A run has few, and the next run the same.
    std::vector<Numbered> layouts_{{CodeLayout{}, 0}};
    std::uint32_t layout_count_ = 0;
};

}  // namespace branchfuzz
