#include "tracer/runtime/translate/mapping_query.h"

#include <sys/ioctl.h>

#include <cerrno>

namespace branchfuzz::runtime {
namespace {

/// The argument of PROCMAP_QUERY, which Debian 12's headers lack.
struct KernelQuery {
    static constexpr std::uint64_t kReadable = 1;
    static constexpr std::uint64_t kWritable = 2;
    static constexpr std::uint64_t kExecutable = 4;
    static constexpr std::uint64_t kShared = 8;

    std::uint64_t size = sizeof(KernelQuery);
    std::uint64_t wanted_access = 0;
    Address address = 0;
    Address start = 0;
    Address end = 0;
    std::uint64_t access = 0;
    std::uint64_t page_size = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t inode = 0;
    std::array<std::uint32_t, 2> device{};
    /// The room for the path, and then its length with the NUL; 0 if there is none.
    std::uint32_t path_size = 0;
    std::uint32_t build_id_size = 0;
    char* path = nullptr;
    char* build_id = nullptr;
};

constexpr unsigned long kQueryRequest = _IOWR('f', 17, KernelQuery);

}  // namespace

std::optional<serve::Mapping> MappingQuery::find(Address address) {
    KernelQuery query{.address = address, .path_size = sizeof path_, .path = path_.data()};
    const long result = sys(SYS_ioctl, map_.file().fd(), kQueryRequest, &query);
    if (result == -ENOENT) return std::nullopt;
    if (result == 0) {
        return serve::Mapping{.start = query.start,
                              .end = query.end,
                              .file_offset = query.file_offset,
                              .readable = (query.access & KernelQuery::kReadable) != 0,
                              .writable = (query.access & KernelQuery::kWritable) != 0,
                              .executable = (query.access & KernelQuery::kExecutable) != 0,
                              .shared = (query.access & KernelQuery::kShared) != 0,
                              .path = {path_.data(), std::max(query.path_size, 1U) - 1}};
    }
    while (const auto mapping = map_.next()) {
        if (mapping->end > address) return mapping->contains(address) ? mapping : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace branchfuzz::runtime
