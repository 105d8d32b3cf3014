#include "tracer/process/path_report.h"

#include "tracer/image/elf_module.h"

namespace branchfuzz {

std::optional<std::vector<UsedPath>> read_used_paths(const abi::Channel& channel) {
    const abi::PathLog& log = channel.paths;
    const abi::Containment& granted = channel.control.containment;
    if (log.has_gaps || !granted.files || !granted.network) return std::nullopt;

    std::vector<UsedPath> paths;
    const std::string_view text(log.text.data(), log.text.size());
    for (const abi::PathRecord& record :
         std::span(log.records).first(std::min(log.claimed.load(), abi::PathLog::kCapacity))) {
        if (!record.complete) continue;
        const std::size_t start = std::min<std::size_t>(record.start, text.size());
        paths.push_back(
            {std::string(text.substr(start, record.size)), record.is_read, record.inode});
    }
    if (!channel.launch.stdin_path.empty())
        paths.push_back({std::string(channel.launch.stdin_path.view())});
    if (!channel.settings.has_marks()) return paths;
    // Marks are found by symbols, which a debug file may add to.
    for (abi::ModuleNumber number = 1; number <= channel.modules.last(); ++number) {
        const abi::ModuleRecord& record = channel.modules.records[number];
        if (!record.complete || record.is_unpacked) continue;
        for (const std::filesystem::path& place : debug_file_places(record.path.view()))
            paths.push_back({place});
    }
    return paths;
}

}  // namespace branchfuzz
