/// How the Windows driver and agent name code, without giving an address away.
#pragma once

#include <cstdint>

namespace branchfuzz::abi {

/// A covered module's number in the high half, and an offset from its image base in the low half.
using Site = std::uint64_t;

/// User code in no covered module.
constexpr Site kOutside = 0;
/// Anywhere in the kernel.
constexpr Site kKernel = Site{1} << 63;
/// Modules are numbered from 1 to this.
constexpr std::uint32_t kMostModules = 0xffff;

constexpr Site make_site(std::uint32_t module, std::uint32_t offset) {
    return Site{module} << 32 | offset;
}
constexpr std::uint32_t module_of(Site site) {
    return static_cast<std::uint32_t>(site >> 32);
}
constexpr std::uint32_t offset_of(Site site) {
    return static_cast<std::uint32_t>(site);
}
constexpr bool is_covered_site(Site site) {
    return module_of(site) != 0 && module_of(site) <= kMostModules;
}

/// What a record says if its `from` is no site. `to` holds the detail.
enum class Mark : std::uint64_t {
    /// Records are missing here.
    gap = 0xffff'ffff'0000'0000,
    /// Thread `to` runs from here on.
    thread,
    /// The next record is `to` nanoseconds into the run.
    time,
    /// The thread has stopped before the instruction at site `to`.
    stop,
    /// The thread takes the exception with code `to`.
    exception,
    /// A function is left at site `to`.
    leave,
};

/// Execution went from one site to another; or a mark.
struct Record {
    static constexpr Record of(Mark mark, std::uint64_t detail = 0) {
        return {static_cast<Site>(mark), detail};
    }
    [[nodiscard]] constexpr bool is_mark() const { return from >= static_cast<Site>(Mark::gap); }
    [[nodiscard]] constexpr Mark mark() const { return static_cast<Mark>(from); }
    bool operator==(const Record&) const = default;

    Site from = kOutside;
    Site to = kOutside;
};

}  // namespace branchfuzz::abi
