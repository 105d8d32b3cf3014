#include "tracer/runtime/translate/code_cache.h"

#include <algorithm>

#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kLargestBlock = 64 << 10;

/// Takes `size` bytes from an area of which `used` are taken; null if they do not fit.
void* take(std::span<std::uint8_t> area, std::size_t& used, std::size_t size,
           std::size_t alignment) {
    void* start = area.data() + used;
    std::size_t left = area.size() - used;
    if (std::align(alignment, size, start, left) == nullptr) return nullptr;
    used = area.size() - left + size;
    return start;
}

}  // namespace

CodeCache::CodeCache(int channel_id)
    : memory_(channel_id), hot_(memory_.hot.data()), cold_(memory_.cold.data()) {}

bool CodeCache::contains(Address address) const {
    return std::ranges::any_of(extents(), [&](Range extent) { return extent.contains(address); });
}

void CodeCache::ensure_room() {
    const Usage used = usage();
    if (!memory_.hot.grow_to(used.hot + kLargestBlock) ||
        !memory_.cold.grow_to(used.cold + kLargestBlock) ||
        used.origins + kLargestBlock > memory_.origins.size()) {
        refuse_full();
    }
}

void* CodeCache::allocate_record(std::size_t size, std::size_t alignment) {
    void* const start = take(memory_.records, records_used_, size, alignment);
    if (start == nullptr) refuse_full();
    return start;
}

std::uint32_t CodeCache::id_of(const void* record) const {
    return static_cast<std::uint32_t>(static_cast<const std::uint8_t*>(record) -
                                      memory_.records.data());
}

// A store to a page that holds code would make the CPU discard what it has fetched.
std::uint64_t& CodeCache::make_word(std::uint64_t value) {
    if (free_words_.empty()) {
        ensure_room();
        cold_.align(abi::kPageSize);
        free_words_ = {reinterpret_cast<std::uint64_t*>(cold_.here()),
                       abi::kPageSize / sizeof value};
        cold_ = Assembler(cold_.here() + abi::kPageSize);
    }
    std::uint64_t& word = free_words_.front() = value;
    free_words_ = free_words_.subspan(1);
    return word;
}

Mem CodeCache::literal(std::uint64_t value) {
    cold_.align(sizeof value);
    const Mem place = Mem::absolute(cold_.here());
    cold_.literal(value);
    return place;
}

Mem CodeCache::counter(std::uint32_t slot) {
    const std::size_t offset = slot * sizeof(std::uint32_t);
    if (!memory_.counters.grow_to(offset + sizeof(std::uint32_t))) refuse_full();
    return Mem::absolute(memory_.counters.data() + offset);
}

Origin& CodeCache::mark(Address pc, std::uint8_t unlogged) {
    const std::size_t count = origin_count_.load(std::memory_order_relaxed);
    origins()[count] = {pc, offset_here(), Reg::none, unlogged};
    origin_count_.store(count + 1, std::memory_order_release);
    return origins()[count];
}

const Origin* CodeCache::origin_of(std::uint64_t host_address) const {
    const std::uint64_t offset = host_address - abi::to_word(memory_.hot.data());
    if (offset >= memory_.hot.capacity()) return nullptr;
    const std::span all(origins(), origin_count_.load(std::memory_order_acquire));
    const auto after = std::ranges::upper_bound(all, offset, {}, &Origin::host_offset);
    return after == all.begin() ? nullptr : &*(after - 1);
}

CodeCache::Usage CodeCache::usage() const {
    return {.hot = offset_here(),
            .cold = static_cast<std::size_t>(cold_.here() - memory_.cold.data()),
            .records = records_used_,
            .origins = origin_count_.load(std::memory_order_relaxed) * sizeof(Origin),
            .free_words = free_words_};
}

CodeCache::Parts CodeCache::parts() const {
    const Usage used = usage();
    return {std::span(memory_.hot.data(), used.hot), std::span(memory_.cold.data(), used.cold),
            memory_.records.first(used.records), memory_.origins.first(used.origins)};
}

void CodeCache::set_usage(const Usage& usage) {
    hot_ = Assembler(memory_.hot.data() + usage.hot);
    cold_ = Assembler(memory_.cold.data() + usage.cold);
    records_used_ = usage.records;
    origin_count_ = usage.origins / sizeof(Origin);
    free_words_ = usage.free_words;
    ensure_room();
    counter(channel().edges.size() - 1);
}

void CodeCache::refuse_full() const {
    serve::refuse(channel(),
                  {"the program ran more code than the translator's cache holds.\n"
                   "If it generates code as it runs, turn its just-in-time compiler off."});
}

}  // namespace branchfuzz::runtime
