#include "tracer/serve/memory_map.h"

#include <sys/uio.h>

#include <algorithm>
#include <charconv>

#include "tracer/abi/text.h"

namespace branchfuzz::serve {
namespace {

bool parse_hex(std::string_view text, std::uint64_t& value) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
    return error == std::errc{} && end == text.end();
}

}  // namespace

std::optional<Mapping> parse_mapping(std::string_view line) {
    Mapping mapping;
    if (!parse_hex(take_field(line, '-'), mapping.start)) return std::nullopt;
    if (!parse_hex(take_field(line, ' '), mapping.end)) return std::nullopt;
    const std::string_view access = take_field(line, ' ');
    if (access.size() != 4) return std::nullopt;
    if (!parse_hex(take_field(line, ' '), mapping.file_offset)) return std::nullopt;
    take_field(line, ' ');  // device
    const std::string_view inode = take_field(line, ' ');
    std::from_chars(inode.begin(), inode.end(), mapping.inode);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    mapping.readable = access[0] == 'r';
    mapping.writable = access[1] == 'w';
    mapping.executable = access[2] == 'x';
    mapping.shared = access[3] == 's';
    mapping.path = line;
    return mapping;
}

long read_memory(pid_t tid, std::uint64_t address, void* to, std::size_t size) {
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(address), size};
    return sys(SYS_process_vm_readv, tid != 0 ? tid : sys(SYS_gettid), &local, 1, &remote, 1, 0);
}

File open_proc(pid_t pid, std::string_view name, int flags) {
    abi::Text<64> path{};
    path.append("/proc/");
    path.append(pid == 0 ? "thread-self" : Digits(pid).view());
    path.append("/");
    path.append(name);
    return File(path.c_str(), flags);
}

MemoryMap::MemoryMap(pid_t pid) : file_(open_proc(pid, "maps")) {}

std::optional<Mapping> MemoryMap::next() {
    while (const auto line = lines_.next()) {
        if (const auto mapping = parse_mapping(*line)) return mapping;
    }
    return std::nullopt;
}

}  // namespace branchfuzz::serve
