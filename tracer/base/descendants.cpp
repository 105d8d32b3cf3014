#include "tracer/base/descendants.h"

#include <fmt/core.h>

#include <fstream>
#include <iterator>

#include "tracer/base/files.h"

namespace branchfuzz {

std::vector<pid_t> children_of_thread(const fs::path& thread) {
    std::ifstream children(thread / "children");
    return {std::istream_iterator<pid_t>(children), std::istream_iterator<pid_t>()};
}

std::vector<pid_t> with_descendants(std::vector<pid_t> family) {
    for (std::size_t i = 0; i < family.size(); ++i) {
        std::error_code gone;
        for (fs::directory_iterator task(fmt::format("/proc/{}/task", family[i]), gone);
             task != fs::directory_iterator{}; task.increment(gone)) {
            for (const pid_t child : children_of_thread(task->path())) family.push_back(child);
        }
    }
    return family;
}

}  // namespace branchfuzz
