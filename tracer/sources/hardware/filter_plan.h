#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace branchfuzz {

/// The addresses that PT must trace, and filters for them.
///
/// They are absolute, since Linux resolves a file's filter only in the task that maps it, and not
/// in that one's forks and threads.
class FilterPlan {
public:
    /// Ends by their starts. None overlaps another.
    using Ranges = std::map<std::uint64_t, std::uint64_t>;

    void require(std::uint64_t start, std::uint64_t size);
    /// At most `count` filters, which is not 0, that hold all that was required. The nearest ranges
    /// share one, so the code between them is traced too.
    [[nodiscard]] Ranges fit(std::size_t count) const;
    [[nodiscard]] bool is_held_by(const Ranges& filters) const;

    /// As PERF_EVENT_IOC_SET_FILTER takes them.
    static std::string text_of(const Ranges& filters);

private:
    Ranges required_;
};

}  // namespace branchfuzz
