#pragma once

#include <sys/types.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tracer/serve/file.h"
#include "tracer/serve/lines.h"

namespace branchfuzz::serve {

struct Mapping {
    [[nodiscard]] bool contains(std::uint64_t address) const {
        return address >= start && address < end;
    }

    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t file_offset = 0;
    bool readable = false;
    bool writable = false;
    bool executable = false;
    bool shared = false;
    /// As the kernel prints it: a newline is `\012`.
    std::string_view path;
    /// That of a System V segment is its id.
    std::uint64_t inode = 0;
};

/// Parses one line of /proc/PID/maps.
std::optional<Mapping> parse_mapping(std::string_view line);

/// Reads the mappings of a process in order of address, without the heap.
class MemoryMap {
public:
    /// 0 is the calling thread.
    explicit MemoryMap(pid_t pid = 0);

    [[nodiscard]] const File& file() const { return file_; }
    /// The mapping's path is valid until the next call.
    std::optional<Mapping> next();

private:
    File file_;
    LineReader lines_{file_.fd()};
};

/// Reads as much as is mapped of the memory of thread `tid`; 0 is the caller. Returns how much, or
/// a negative errno.
long read_memory(pid_t tid, std::uint64_t address, void* to, std::size_t size);

/// Opens /proc/PID/NAME. 0 is the calling thread.
File open_proc(pid_t pid, std::string_view name, int flags = O_RDONLY);

/// Calls `visit(fd)` for each open descriptor of process `pid`; 0 is this one.
template <typename Visit>
void for_each_descriptor(pid_t pid, Visit visit) {
    const File list = open_proc(pid, "fd", O_RDONLY | O_DIRECTORY);
    list.for_each_entry([&](std::string_view name, std::uint64_t) {
        int fd = 0;
        std::from_chars(name.begin(), name.end(), fd);
        if (pid != 0 || fd != list.fd()) visit(fd);
    });
}

}  // namespace branchfuzz::serve
