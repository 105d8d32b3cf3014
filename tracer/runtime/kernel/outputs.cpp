#include "tracer/runtime/kernel/outputs.h"

#include <sys/stat.h>

namespace branchfuzz::runtime {

std::uint64_t buffer_size(const Call& call, std::size_t index) {
    constexpr std::uint64_t kLarge = 1 << 20;
    const std::uint64_t size =
        std::min<std::uint64_t>(call.args[index + 1], INT32_MAX) * call.row.arguments[index].size;
    struct stat file{};
    const bool reads_file = size > kLarge && call.row.arguments[0].role == Argument::Role::source &&
                            sys(SYS_fstat, call.fd(), &file) == 0 && S_ISREG(file.st_mode);
    // The files under /proc have no size.
    return reads_file && file.st_size != 0 ? std::min<std::uint64_t>(size, file.st_size) : size;
}

}  // namespace branchfuzz::runtime
