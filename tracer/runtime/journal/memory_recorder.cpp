#include "tracer/runtime/journal/memory_recorder.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include <cstring>

#include "tracer/runtime/journal/input_origins.h"
#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/runtime/kernel/memory/memory_calls.h"
#include "tracer/serve/memory_map.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime::journal {
namespace {

constexpr int kWritable = PROT_READ | PROT_WRITE;

MemoryRecorder* observing_recorder = nullptr;

int protection_of(const serve::Mapping& mapping) {
    return (mapping.readable ? PROT_READ : 0) | (mapping.writable ? PROT_WRITE : 0) |
           (mapping.executable ? PROT_EXEC : 0);
}

MappingCall protect(Range range, int protection) {
    return {{SYS_mprotect, {range.start, range.size(), abi::to_word(protection)}}};
}

/// Whether all of it can be read, and holds one value.
bool is_uniform(Range range) {
    std::array<std::uint8_t, abi::kPageSize> piece;
    std::uint8_t first = 0;
    if (!read_guest(range.start, first)) return false;
    for (Address at = range.start; at < range.end; at += piece.size()) {
        const std::size_t size = std::min(piece.size(), range.end - at);
        if (!read_guest(at, piece.data(), size) || piece[0] != first ||
            std::memcmp(piece.data(), piece.data() + 1, size - 1) != 0)
            return false;
    }
    return true;
}

}  // namespace

void MemoryRecorder::begin(Address stack_pointer) {
    serve::MemoryMap map;
    while (const auto mapping = map.next()) {
        const int protection = protection_of(*mapping);
        if (mapping->contains(stack_pointer)) {
            journal_.add(protect(space_.first_stack(), protection | PROT_GROWSDOWN));
            note_written({stack_pointer, mapping->end});
        }
        if (mapping->path.starts_with('[')) continue;
        space_.own_memory().for_each_gap({mapping->start, mapping->end}, [&](Range part) {
            note_file({part, protection, 0, mapping->file_offset + (part.start - mapping->start)},
                      mapping->path);
            // The loader has cleared the end of the last page.
            if (mapping->writable && !mapping->path.empty()) note_written(part);
        });
    }
    heap_end_ = abi::page_ceil(space_.layout().heap.end);
    observing_recorder = this;
    guest_write_observer = observe;
}

void MemoryRecorder::observe(Address to, Address from, std::size_t size) {
    MemoryRecorder& recorder = *observing_recorder;
    const std::span<const std::uint8_t> input = serve::Server::input_of(recorder.channel_);
    if (const Address offset = from - abi::to_word(input.data()); offset < input.size()) {
        from = abi::kInputAddress + offset;
    } else if (recorder.space_.own_memory().overlaps({from, from + 1})) {
        from = 0;
    }
    recorder.note_written({to, to + size}, from);
}

void MemoryRecorder::note_written(Range range, Address source) {
    if (range.size() == 0 || space_.own_memory().overlaps(range)) return;
    journal_.add(NewBytes{range, source}, {reinterpret_cast<const std::uint8_t*>(range.start),
                                           is_uniform(range) ? 1 : range.size()});
}

void MemoryRecorder::note_zeroed(Range range, int protection) {
    journal_.add(Map{range, protection});
}

void MemoryRecorder::note_file(const Map& map, std::string_view path) {
    journal_.add(map, {reinterpret_cast<const std::uint8_t*>(path.data()), path.size()});
}

/// Keeps the first `size` bytes of a mapping.
void MemoryRecorder::note_copied(Range range, int protection, std::uint64_t size, Address source) {
    note_zeroed(range, kWritable);
    const bool is_readable = (protection & kWritable) != 0;
    if (!is_readable) sys(SYS_mprotect, range.start, range.size(), PROT_READ);
    note_written({range.start, range.start + std::min(size, range.size())}, source);
    if (!is_readable) sys(SYS_mprotect, range.start, range.size(), protection);
    journal_.add(protect(range, protection));
}

// A file that is older than the target is taken to stay as it is, and is mapped again by its path.
void MemoryRecorder::note_mmap(const Call& call, Address start, Address source) {
    const int flags = call.number_at(3);
    const Map map{Range::of_pages(start, call.args[1]), call.number_at(2), flags & MAP_GROWSDOWN,
                  call.args[5]};
    struct stat file{};
    if ((flags & MAP_ANONYMOUS) != 0 || sys(SYS_fstat, call.fd(4), &file) != 0 ||
        !S_ISREG(file.st_mode))
        return note_file(map, {});
    const bool is_old = is_older_than_target(file, channel_.settings);
    const bool is_shared_for_writing =
        (flags & MAP_SHARED) != 0 && (map.protection & PROT_WRITE) != 0;
    if (abi::Path path; is_old && file.st_nlink != 0 && source == 0 && !is_shared_for_writing &&
                        read_link(link_to(call.fd(4)).c_str(), path))
        return note_file(map, path.view());
    const auto size = static_cast<std::uint64_t>(file.st_size);
    note_copied(map.range, map.protection, size - std::min(size, map.offset), source);
}

void MemoryRecorder::note_heap() {
    const Address end = abi::page_ceil(space_.layout().heap.end);
    const Address before = std::exchange(heap_end_, end);
    if (end > before) note_zeroed({before, end}, kWritable);
    if (end < before) journal_.add(MappingCall{{SYS_munmap, {end, before - end}}});
}

void MemoryRecorder::note_other_mapping_call(const Call& call, Address result) {
    const Range range = Range::of_pages(call.args[0], call.args[1]);
    switch (call.number) {
        case SYS_brk: note_heap(); break;
        case SYS_munmap:
            space_.own_memory().for_each_gap(range, [&](Range part) {
                journal_.add(MappingCall{{SYS_munmap, {part.start, part.size()}}});
            });
            break;
        case SYS_mprotect:
        case SYS_pkey_mprotect: journal_.add(protect(range, call.number_at(2))); break;
        case SYS_madvise:
            if (!memory::discards(call.number_at(2))) break;
            journal_.add(MappingCall{{SYS_madvise, call.args}});
            journal_.add(Copy{range, 0});
            break;
        case SYS_mremap: {
            const std::uint64_t moves = result != range.start ? MREMAP_MAYMOVE | MREMAP_FIXED : 0;
            const std::uint64_t flags = (call.args[3] & MREMAP_DONTUNMAP) | moves;
            journal_.add(MappingCall{
                {SYS_mremap, {range.start, call.args[1], call.args[2], flags, result}}});
            if (moves != 0)
                journal_.add(Copy{Range::of_pages(result, std::min(call.args[1], call.args[2])),
                                  range.start});
            break;
        }
        case SYS_shmat:
            if (shmid_ds segment{}; sys(SYS_shmctl, call.args[0], IPC_STAT, &segment) == 0)
                note_copied(Range::of_pages(result, segment.shm_segsz), kWritable, UINT64_MAX, 0);
            break;
        default: break;
    }
}

}  // namespace branchfuzz::runtime::journal
