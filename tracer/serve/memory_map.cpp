#include "tracer/serve/memory_map.h"

#include <sys/uio.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "tracer/abi/text.h"

namespace branchfuzz::serve {
namespace {

std::string_view take_field(std::string_view& line, char separator) {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    return field;
}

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
    for (;;) {
        std::string_view unread(buffer_.data() + begin_, end_ - begin_);
        if (unread.find('\n') != std::string_view::npos) {
            const std::string_view line = take_field(unread, '\n');
            begin_ += line.size() + 1;
            if (const auto mapping = parse_mapping(line)) return mapping;
            continue;
        }
        // A line that fills the buffer names no file that could be opened, and is dropped.
        end_ = unread.size() == buffer_.size() ? 0 : unread.size();
        std::memmove(buffer_.data(), unread.data(), end_);
        begin_ = 0;
        const long got = sys(SYS_read, file_.fd(), buffer_.data() + end_, buffer_.size() - end_);
        if (got <= 0) return std::nullopt;
        end_ += got;
    }
}

}  // namespace branchfuzz::serve
