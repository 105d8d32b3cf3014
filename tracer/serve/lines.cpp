#include "tracer/serve/lines.h"

#include <algorithm>
#include <cstring>

#include "tracer/abi/syscall.h"

namespace branchfuzz::serve {

std::string_view take_field(std::string_view& line, char separator) {
    const std::string_view field = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(field.size() + 1, line.size()));
    return field;
}

std::optional<std::string_view> LineReader::next() {
    for (;;) {
        std::string_view unread(buffer_.data() + begin_, end_ - begin_);
        if (unread.find('\n') != std::string_view::npos) {
            const std::string_view line = take_field(unread, '\n');
            begin_ += line.size() + 1;
            return line;
        }
        end_ = unread.size() == buffer_.size() ? 0 : unread.size();
        std::memmove(buffer_.data(), unread.data(), end_);
        begin_ = 0;
        const long got = abi::sys(SYS_read, fd_, buffer_.data() + end_, buffer_.size() - end_);
        if (got <= 0) return std::nullopt;
        end_ += got;
    }
}

}  // namespace branchfuzz::serve
