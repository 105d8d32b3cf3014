#include "tracer/runtime/main/target_output.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "tracer/runtime/kernel/descriptors/buffers.h"
#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

void TargetOutput::start() {
    is_discarded_ = true;
    has_had_run_ = false;
    used_ = 0;
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        struct stat status{};
        sys(SYS_fstat, fd, &status);
        files_[fd - STDOUT_FILENO] = FileIdentity::of(status);
        is_discarded_ = is_discarded_ && status.st_rdev == makedev(1, 3);
    }
}

void TargetOutput::record(const Call& call, long result) {
    if (is_discarded_ || result <= 0 || (call.number != SYS_write && call.number != SYS_writev))
        return;
    const Descriptor& descriptor = call.kernel.descriptors().examine(call.fd());
    const auto* const file = std::ranges::find(files_, descriptor.identity);
    if (file == files_.end() || descriptor.kind == Descriptor::Kind::null) return;

    const Header header{static_cast<std::uint32_t>(file - files_.begin()),
                        static_cast<std::uint32_t>(result)};
    std::size_t at = used_;
    do {
        if (at + sizeof header + header.size > text_.size()) return;
    } while (!used_.compare_exchange_weak(at, at + sizeof header + header.size));
    std::memcpy(&text_[at], &header, sizeof header);
    at += sizeof header;
    Buffers buffers(call);
    buffers.keep_first(result);
    for (const iovec& part : buffers.parts()) {
        read_guest(abi::to_word(part.iov_base), text_.data() + at, part.iov_len);
        at += part.iov_len;
    }
}

bool TargetOutput::would_be_lost_by(const Call& call) const {
    if (used_ == 0 || call.undo() != Undo::closing || call.number == SYS_fcntl ||
        call.number == SYS_ioctl)
        return false;
    Descriptors& descriptors = call.kernel.descriptors();
    const auto [first, last] = descriptors::closed_by(call);
    return std::ranges::any_of(files_, [&, first = first, last = last](const FileIdentity& file) {
        bool is_closed = false;
        for (unsigned fd = 0; fd < std::max<unsigned>(descriptors.end(), STDERR_FILENO + 1); ++fd) {
            if (descriptors.examine(static_cast<int>(fd)).identity != file) continue;
            if (fd < first || fd > last) return false;
            is_closed = true;
        }
        return is_closed;
    });
}

void TargetOutput::repeat(const Descriptors& descriptors) {
    if (used_ == 0 || !std::exchange(has_had_run_, true)) return;
    std::array<int, 2> numbers{-1, -1};
    for (int fd = 0; fd < descriptors.end(); ++fd) {
        for (std::size_t i = 0; i < files_.size(); ++i) {
            if (descriptors.peek(fd).identity == files_[i]) numbers[i] = fd;
        }
    }
    Header header{};
    for (std::size_t at = 0; at < used_; at += sizeof header + header.size) {
        std::memcpy(&header, &text_[at], sizeof header);
        sys(SYS_write, numbers[header.file % numbers.size()], &text_[at + sizeof header],
            header.size);
    }
}

}  // namespace branchfuzz::runtime
