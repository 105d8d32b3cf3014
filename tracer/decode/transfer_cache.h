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
    /// Null if there is none. `entries` are those of a cache, which `is_large` or not.
    static const Entry* find(const Entry* entries, bool is_large, std::size_t state,
                             std::uint64_t key, std::uint64_t ip) {
        const Entry* entry = &entries[index_of(is_large, state, ip)];
        if (entry->key == key && entry->ip == ip) [[likely]]
            return entry;
        for (const Entry& later : std::span(entry + 1, kWays - 1)) {
            if (later.key == key && later.ip == ip) return &later;
        }
        return nullptr;
    }
    /// It takes the first of its places, and those that were there move on.
    void add(std::size_t state, Entry entry) {
        if (find(entries(), is_large(), state, entry.key, entry.ip) != nullptr) return;
        for (Entry& place :
             std::span(entries_).subspan(index_of(is_large(), state, entry.ip), kWays)) {
            std::swap(place, entry);
            if (entry.key == 0) return;
        }
    }

    /// The state that the last packet with this address led to, or some other. `guesses` are those
    /// of a large cache.
    static FlowGraph::State& guess(FlowGraph::State* guesses, std::uint64_t ip) {
        return guesses[index_of(true, 0, ip)];
    }

    [[nodiscard]] FlowGraph::State* guesses() { return guesses_.data(); }
    [[nodiscard]] const Entry* entries() const { return entries_.data(); }
    /// It starts small, for the sake of short traces. This forgets what it holds.
    void make_large() {
        entries_.assign(places(true) + kWays, {});
        guesses_.resize(places(true));
    }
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
    static constexpr std::size_t kWays = 3;

    static constexpr std::size_t places(bool is_large) { return is_large ? 1U << 15 : 1U << 11; }
    [[nodiscard]] bool is_large() const { return entries_.size() > places(true); }

    /// The state comes last, since the hot loop has the address early.
    static std::size_t index_of(bool is_large, std::size_t state, std::uint64_t ip) {
        return (((ip * 0x9e3779b97f4a7c15) >> 49) + (state / 8)) % places(is_large);
    }

    using Numbered = std::pair<CodeLayout, std::uint32_t>;

    std::vector<Entry> entries_ = std::vector<Entry>(places(false) + kWays);
    std::vector<FlowGraph::State> guesses_;
    /// The last few, the current one first. A run has few, and the next run the same.
    std::vector<Numbered> layouts_{{CodeLayout{}, 0}};
    std::uint32_t layout_count_ = 0;
};

}  // namespace branchfuzz
