#include "tracer/runtime/kernel/process/mount_texts.h"

#include <charconv>

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

using serve::take_field;

/// Linux numbers mounts across all namespaces. These numbers are in order of first mention.
class MountNumbers {
public:
    std::uint64_t in_place_of(std::string_view given) {
        std::uint32_t id = 0;
        std::from_chars(given.begin(), given.end(), id);
        const auto index = static_cast<std::size_t>(std::ranges::find(ids_, id) - ids_.begin());
        if (index == ids_.size() && !ids_.is_full()) ids_.add(id);
        return index + 1;
    }

private:
    Table<std::uint32_t, 2048> ids_;
};

/// The containment mounts each entry that the real /tmp had at the time.
bool is_in_own_tmp(const Kernel& kernel, std::string_view line, int mount_point_field) {
    for (int i = 0; i < mount_point_field; ++i) take_field(line, ' ');
    return kernel.channel().control.containment.own_tmp && line.starts_with("/tmp/");
}

/// Each copy of the target has file systems of its own, which take whatever device is free.
bool may_be_own_device(std::string_view line) {
    return std::ranges::any_of(std::array{" - tmpfs private ", " - proc ", " - devpts "},
                               [&](const char* type) { return line.find(type) != line.npos; });
}

}  // namespace

void KeptMounts::keep(int fd) {
    const long size = sys(SYS_pread64, fd, text_.data(), text_.size(), 0);
    if (size > 0 && static_cast<std::size_t>(size) < text_.size()) size_ = size;
}

bool KeptMounts::write_to(int fd) const {
    const std::size_t size = std::min(size_.load(), text_.size());
    return size != 0 && sys(SYS_write, fd, text_.data(), size) > 0;
}

void write_mounts(const Kernel& kernel, ProcFile file, serve::LineReader& lines, TextWriter& out) {
    const bool has_numbers = file == ProcFile::mountinfo;
    MountNumbers numbers;
    while (auto line = lines.next()) {
        if (is_in_own_tmp(kernel, *line, has_numbers ? 4 : 1)) continue;
        if (has_numbers) {
            const std::uint64_t id = numbers.in_place_of(take_field(*line, ' '));
            out << id << " " << numbers.in_place_of(take_field(*line, ' ')) << " ";
            const std::string_view device = take_field(*line, ' ');
            (may_be_own_device(*line) ? out << "0:" << id + 1000 : out << device) << " ";
        }
        out << *line << "\n";
    }
}

}  // namespace branchfuzz::runtime
