#include "tracer/runtime/journal/memory_player.h"

#include <sys/mman.h>

#include "tracer/serve/file.h"

namespace branchfuzz::runtime::journal {
namespace {

/// What could not be read when it was written down cannot be written now, and is left out.
void play_bytes(Range range, std::span<const std::uint8_t> bytes) {
    if (bytes.size() == range.size()) {
        write_guest(range.start, bytes.data(), bytes.size());
        return;
    }
    std::array<std::uint8_t, abi::kPageSize> piece;
    piece.fill(bytes[0]);
    for (Address at = range.start; at < range.end; at += piece.size())
        write_guest(at, piece.data(), std::min(piece.size(), range.end - at));
}

Failure play_map(const Map& map, std::span<const std::uint8_t> name) {
    abi::Path path;
    path.assign({reinterpret_cast<const char*>(name.data()), name.size()});
    const serve::File file = name.empty() ? serve::File() : serve::File(path.c_str());
    if (!name.empty() && !file) return Failure::file_gone;
    const int flags =
        map.flags | MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE | (name.empty() ? MAP_ANONYMOUS : 0);
    const long result = sys(SYS_mmap, map.range.start, map.range.size(), map.protection, flags,
                            file.fd(), name.empty() ? 0 : map.offset);
    return abi::failed(result) ? Failure::no_memory : Failure::none;
}

Failure play_call(const Syscall& call, RegionMap& regions) {
    const auto& args = call.args;
    const Range range = Range::of_pages(args[0], args[1]);
    if (call.number == SYS_mprotect && (args[2] & PROT_EXEC) != 0) regions.note_reprotected(range);
    regions.close(range);
    if (call.number == SYS_mremap) regions.close(Range::of_pages(args[4], args[2]));
    return abi::failed(sys(call.number, args[0], args[1], args[2], args[3], args[4]))
               ? Failure::no_memory
               : Failure::none;
}

}  // namespace

Failure play_memory(Entry& entry, RegionMap& regions, FlowLog& log) {
    if (entry.kind == EntryKind::call) return play_call(entry.as<MappingCall>().call, regions);
    if (entry.kind == EntryKind::map) {
        const Map& map = entry.as<Map>();
        regions.close(map.range);
        // Nothing can be in a reservation, which may be vast.
        if (map.protection != PROT_NONE) log.add_fill(map.range, 0);
        return play_map(map, entry.rest<Map>());
    }
    if (entry.kind == EntryKind::copy) {
        log.add_fill(entry.as<Copy>().range, entry.as<Copy>().source);
    } else {
        const NewBytes& written = entry.as<NewBytes>();
        play_bytes(written.range, entry.rest<NewBytes>());
        log.add_written(written.range, written.source);
    }
    return Failure::none;
}

}  // namespace branchfuzz::runtime::journal
