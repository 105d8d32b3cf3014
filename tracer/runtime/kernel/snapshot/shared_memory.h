#pragma once

#include "tracer/runtime/kernel/memory/range_list.h"
#include "tracer/runtime/kernel/snapshot/saved_files.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {

/// The guest's shared mappings. A fork has the same pages as the server, so those that can be
/// written are copied at the snapshot, and compared after every run.
class SharedMemory {
public:
    /// A larger mapping is made after the snapshot.
    static constexpr std::uint64_t kLargest = 16 << 20;

    /// False if there is no room.
    bool add(const serve::Mapping& mapping, Range part, const SavedFiles& files, Arena& arena);
    /// Maps the saved files again, which have been made anew.
    void follow_files() const;
    void restore() const;
    /// Whether some of `range` could not be written at the snapshot, and so has no copy.
    [[nodiscard]] bool lacks_copy_of(Range range) const { return without_copy_.overlaps(range); }

private:
    struct Shared {
        Range range;
        int protection;
        /// Null unless it shows a saved file.
        const char* path;
        std::uint64_t file_offset;
        /// Null unless it is writable.
        std::uint8_t* copy;
    };

    Table<Shared, 1024> mappings_;
    RangeList without_copy_;
};

}  // namespace branchfuzz::runtime
