#include "tracer/runtime/translate/region.h"

#include <sched.h>
#include <sys/wait.h>

#include <cerrno>
#include <utility>

#include "tracer/serve/check.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// A library that lands at a new address in every run must not fill the fork server's cache.
constexpr std::uint32_t kMostRegionsInServer = 1024;

/// No canonical address, and no value that a program is likely to jump to, cancels this.
constexpr std::uint64_t kClosedBias = 0x9e37'79b9'7f4a'7c15;
/// A pad holds its offset in 32 bits.
constexpr std::uint64_t kLargestRegion = 1U << 30;

bool same_code(const RegionKey& a, const RegionKey& b) {
    return a.range == b.range && a.file_offset == b.file_offset && a.code.start == b.code.start;
}

}  // namespace

Region* RegionMap::find(Address pc) {
    if (Region* region = find_open(pc)) return region;
    if (cache_.extent().contains(pc)) return nullptr;
    serve::MemoryMap map;
    if (map.file().fd() == -EMFILE) return find_with_own_descriptors(pc);
    if (!map.file()) {
        serve::refuse(cache_.channel(), {"the translator cannot read /proc/self/maps: ",
                                         serve::error_text(map.file().fd()), ".\nIt needs /proc."});
    }
    while (const auto mapping = map.next()) {
        if (mapping->contains(pc))
            return mapping->executable ? open_mapping(*mapping, pc) : nullptr;
    }
    return nullptr;
}

/// For a guest that has used up its descriptors: a short-lived process looks, in this one's memory
/// and with a copy of its descriptors, of which it closes two.
Region* RegionMap::find_with_own_descriptors(Address pc) {
    struct Search : Context {
        RegionMap* map;
        Region* found;
    };
    Search search{};
    search.map = this;
    search.pc = pc;
    const auto look = [](Context* given) {
        auto& request = static_cast<Search&>(*given);
        sys(SYS_close_range, 0, 1, 0);
        if (serve::MemoryMap().file()) request.found = request.map->find(request.pc);
        sys(SYS_exit, 0);
    };
    alignas(16) static std::array<std::uint8_t, 64 << 10> stack;
    const long helper = clone_and_call(CLONE_VM | CLONE_VFORK, stack.end(), 0, 0, look, &search);
    if (helper > 0) sys(SYS_wait4, helper, nullptr, __WALL, nullptr);
    return search.found;
}

void RegionMap::discover_all(const RangeSet& own_memory) {
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        if (mapping->executable && find_open(mapping->start) == nullptr &&
            !own_memory.overlaps({mapping->start, mapping->end})) {
            open_mapping(*mapping, mapping->start);
        }
    }
}

void RegionMap::close(Range range) {
    for (Region** link = &open_; *link != nullptr;) {
        Region& region = **link;
        if (!region.key.range.overlaps(range)) {
            link = &region.next;
            continue;
        }
        *link = region.next;
        set_open(region, false);
        if (region.key.pristine) region.next = std::exchange(closed_, &region);
    }
}

Region* RegionMap::counterpart(const RegionKey& key, std::uint32_t inherited) {
    for (Region* region = open_; region != nullptr && key.serial < inherited;
         region = region->next) {
        if (region->key.serial == key.serial) return region->changeable ? nullptr : region;
    }
    if (!key.pristine) return nullptr;
    Region* region = take_closed(key);
    if (region == nullptr && next_serial_ < kMostRegionsInServer) region = create(key);
    if (region != nullptr) region->next = std::exchange(closed_, region);
    return region;
}

void RegionMap::cover_nothing() {
    CHECK(next_serial_ == 0);
    covers_nothing_ = true;
}

bool RegionMap::covers(Address pc) const {
    const Region* region = find_open(pc);
    return region != nullptr && region->covered();
}

Region* RegionMap::find_open(Address pc) const {
    Region* region = open_;
    while (region != nullptr && !region->key.range.contains(pc)) region = region->next;
    return region;
}

Region* RegionMap::open_mapping(const serve::Mapping& mapping, Address pc) {
    // The kernel merges neighbouring mappings, so part of this one may be a region already.
    serve::Mapping part = mapping;
    for (const Region* other = open_; other != nullptr; other = other->next) {
        const Range taken = other->key.range;
        if (taken.end <= pc) part.start = std::max(part.start, taken.end);
        if (taken.start > pc) part.end = std::min(part.end, taken.start);
    }
    if (part.end - part.start > kLargestRegion) {
        part.start += (pc - part.start) / kLargestRegion * kLargestRegion;
        part.end = std::min(part.end, part.start + kLargestRegion);
    }
    part.file_offset += part.start - mapping.start;

    RegionKey key{{part.start, part.end}, part.file_offset, {}};
    if (!covers_nothing_) key.code = identify_code(cache_.channel(), part);
    const bool changeable = mapping.writable || mapping.shared;
    key.pristine = key.code.start.module != 0 && !changeable && !reprotected_.overlaps(key.range);

    Region* region = key.pristine ? take_closed(key) : nullptr;
    if (region == nullptr) region = create(key);
    region->changeable = changeable;
    region->next = std::exchange(open_, region);
    set_open(*region, true);
    return region;
}

Region* RegionMap::take_closed(const RegionKey& key) {
    for (Region** link = &closed_; *link != nullptr; link = &(*link)->next) {
        if (same_code((*link)->key, key)) return std::exchange(*link, (*link)->next);
    }
    return nullptr;
}

Region* RegionMap::create(RegionKey key) {
    key.serial = next_serial_++;
    return &cache_.make(Region{.key = key, .pad_bias = &cache_.make(kClosedBias)});
}

void RegionMap::set_open(Region& region, bool open) {
    region.open = open;
    *region.pad_bias = open ? -region.key.range.start : kClosedBias;
    if (region.covered()) ++layout_version_;
}

}  // namespace branchfuzz::runtime
