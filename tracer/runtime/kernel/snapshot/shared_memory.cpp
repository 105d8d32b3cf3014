#include "tracer/runtime/kernel/snapshot/shared_memory.h"

#include <sys/mman.h>

#include "tracer/runtime/kernel/snapshot/mappings.h"

namespace branchfuzz::runtime {

bool SharedMemory::add(const serve::Mapping& mapping, Range part, const SavedFiles& files,
                       Arena& arena) {
    Shared shared{part, protection_of(mapping), files.find(mapping.path),
                  mapping.file_offset + (part.start - mapping.start), nullptr};
    if (!mapping.writable && shared.path == nullptr) {
        without_copy_.add(part);
        return true;
    }
    if (mapping.writable) {
        shared.copy = static_cast<std::uint8_t*>(arena.allocate(part.size()));
        if (shared.copy == nullptr) return false;
        read_guest(part.start, shared.copy, part.size());
    }
    if (mappings_.is_full()) return false;
    mappings_.add(shared);
    return true;
}

void SharedMemory::follow_files() const {
    for (const Shared& shared : mappings_) {
        if (shared.path == nullptr) continue;
        const serve::File file(shared.path, shared.copy != nullptr ? O_RDWR : O_RDONLY);
        sys(SYS_mmap, shared.range.start, shared.range.size(), shared.protection,
            MAP_SHARED | MAP_FIXED, file.fd(), shared.file_offset);
    }
}

void SharedMemory::restore() const {
    std::array<std::uint8_t, abi::kPageSize> page;
    for (const Shared& shared : mappings_) {
        for (std::uint64_t at = 0; shared.copy != nullptr && at < shared.range.size();
             at += page.size()) {
            if (!read_guest(shared.range.start + at, page)) break;
            if (std::memcmp(page.data(), shared.copy + at, page.size()) != 0)
                write_guest(shared.range.start + at, shared.copy + at, page.size());
        }
    }
}

}  // namespace branchfuzz::runtime
