/// What the translator knows about guest code.
///
/// A region is one executable mapping. Blocks jump straight to each other only within a region.
/// Every other way in, returns and indirect branches included, is a landing pad that compares the
/// guest's target with its own. So a region is taken out of use by closing its pads, and one that
/// holds a file's code can be opened again when the file comes back to the same address.
#pragma once

#include <cstdint>

#include "tracer/runtime/translate/containers.h"
#include "tracer/serve/module_registry.h"

namespace branchfuzz::runtime {

struct Region;

/// A landing pad. It expects the guest's target in r11, and rcx and r11 spilled.
struct Pad {
    Address target;
    HostCode code;
    /// Where it goes when the target is another one.
    JumpField on_mismatch;
    /// While this byte is 0, no target matches.
    HostCode gate;
};

/// An indirect jump or call in covered code. It has pads of its own, which count its edges.
struct Site {
    Address pc;
    Region* region;
    /// The newest pad, or the code that picks a chain from `table`.
    HostCode head = nullptr;
    HostCode miss = nullptr;
    HostCode* table = nullptr;
    std::uint32_t pad_count = 0;
    List<Pad> pads{};
    /// One for each block that the instruction was translated into.
    List<JumpField> incoming{};
};

/// A guest address that execution may enter, translated or not.
struct Block {
    struct PadUse {
        /// Null stands for the table that all branches without a site share.
        const Site* owner;
        /// The pad's gate if the pad falls through into `code`; null if it is one of `incoming`.
        HostCode gate;
    };

    Address pc;
    /// How many of the guest's bytes `code` stands for.
    std::uint32_t size = 0;
    HostCode code = nullptr;
    /// Asks the runtime for the translation.
    HostCode exit = nullptr;
    List<JumpField> incoming{};
    List<PadUse> pads{};
};

/// Tells a region's code from any other.
struct RegionKey {
    Range range;
    std::uint64_t file_offset = 0;
    serve::ModuleCode code;
    /// The bytes are those of the module's file.
    bool pristine = false;
    /// Counts regions in order of discovery.
    std::uint32_t serial = 0;
};

struct Region {
    [[nodiscard]] bool covered() const { return key.code.covered; }
    [[nodiscard]] abi::Place place_of(Address pc) const {
        return key.code.place_at(pc - key.range.start);
    }
    /// Where the guest's byte at `pc` can be read.
    [[nodiscard]] Address source_of(Address pc) const { return pc + source_shift; }

    RegionKey key;
    /// The code can change with no system call, so each block checks its bytes before it runs.
    bool changeable = false;
    bool open = false;
    /// Not 0 while the fork server translates, from a view of the file, code that only runs map.
    std::uint64_t source_shift = 0;
    AddressTable<Block> blocks{};
    AddressTable<Site> sites{};
    /// What the region's pads add to a target to get its offset. While the region is closed, it is
    /// a value with which no target matches.
    std::uint64_t* pad_bias = nullptr;
    Region* next = nullptr;
};

/// The regions of a process. They are found on first use, in /proc/self/maps.
class RegionMap {
public:
    explicit RegionMap(CodeCache& cache) : cache_(cache) {}

    /// The open region at `pc`; null if no code is there.
    Region* find(Address pc);
    /// Finds every executable mapping that is not the runtime's.
    void discover_all(const RangeSet& own_memory);
    /// The guest has unmapped, replaced or changed the protection of `range`.
    void close(Range range);
    /// The guest has made `range` executable after mapping it, so it may have written there.
    void note_reprotected(Range range) { reprotected_.add(range); }

    /// The region that a run described by `key`, closed if it is not mapped here; else null.
    /// Serials below `inherited` are the same in the run as here.
    Region* counterpart(const RegionKey& key, std::uint32_t inherited);
    [[nodiscard]] std::uint32_t next_serial() const { return next_serial_; }

    /// No module is registered or covered in this process. No region may have been found yet.
    void cover_nothing();

    /// Visits the open regions, and the closed ones that may be opened again.
    template <typename Visit>
    void for_each(Visit visit) {
        for (Region* first : {open_, closed_}) {
            for (Region* region = first; region != nullptr; region = region->next) visit(*region);
        }
    }
    /// Whether `pc` is in an open region that is covered.
    [[nodiscard]] bool covers(Address pc) const;
    [[nodiscard]] const Region* first_open() const { return open_; }
    /// Changes whenever covered code is opened or closed.
    [[nodiscard]] std::uint32_t layout_version() const { return layout_version_; }

private:
    [[nodiscard]] Region* find_open(Address pc) const;
    Region* find_with_own_descriptors(Address pc);
    Region* open_mapping(const serve::Mapping& mapping, Address pc);
    Region* take_closed(const RegionKey& key);
    Region* create(RegionKey key);
    void set_open(Region& region, bool open);

    CodeCache& cache_;
    Region* open_ = nullptr;
    Region* closed_ = nullptr;
    std::uint32_t next_serial_ = 0;
    std::uint32_t layout_version_ = 0;
    bool covers_nothing_ = false;
    RangeSet reprotected_;
};

}  // namespace branchfuzz::runtime
