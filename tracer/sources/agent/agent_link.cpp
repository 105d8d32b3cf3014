#include "tracer/sources/agent/agent_link.h"

#include "tracer/base/text.h"

namespace branchfuzz {

std::string printable_lines(std::string_view text) {
    std::string lines;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
        lines += printable(text.substr(0, end)) + '\n';
        text.remove_prefix(end + 1);
    }
    return lines + printable(text);
}

AgentLink::AgentLink(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {
    find_greeting();
    std::uint32_t version = 0;
    std::string_view bytes = take(sizeof version);
    protocol::wire::take(bytes, version);
    if (version != protocol::kVersion) {
        throw Error(
            "the agent speaks version {} of its protocol, and this branchfuzz version {}.\n"
            "Copy branchfuzz-agent.exe from this build to the Windows machine.",
            version, protocol::kVersion);
    }
}

void AgentLink::find_greeting() {
    constexpr std::size_t kLongestPreamble = 64 << 10;
    constexpr std::string_view kChangedGreeting = "branchfuzz-agent\r\n";
    for (;;) {
        const std::string_view seen(buffer_.data(), end_);
        if (const std::size_t at = seen.find(protocol::kGreeting); at != std::string_view::npos) {
            start_ = at + protocol::kGreeting.size();
            return;
        }
        if (seen.find(kChangedGreeting) != std::string_view::npos) {
            throw Error(
                "something between here and the agent changes its bytes, as a terminal does.\n"
                "Give ssh no -t, and put the agent in no pipeline of PowerShell's.");
        }
        const std::string start = printable(seen.substr(0, 100));
        if (end_ > kLongestPreamble) {
            throw Error("the command of --agent prints \"{}\", and is not the agent.", start);
        }
        try {
            read_more();
        } catch (const LinkDown& down) {
            if (start.empty()) throw;
            throw LinkDown("{}; its output began \"{}\"", down.what(), start);
        }
    }
}

protocol::Frame AgentLink::receive() {
    for (;;) {
        protocol::FrameHeader header;
        std::string_view bytes = take(sizeof header);
        protocol::wire::take(bytes, header);
        if (header.size > protocol::FrameHeader::kLargestBody) reject("a frame that is too long");
        const protocol::Frame frame{header.type, take(header.size)};
        if (frame.type == protocol::Type::failure)
            throw Error("{}", printable_lines(decode<protocol::Failure>(frame).text));
        if (frame.type != protocol::Type::alive) return frame;
    }
}

void AgentLink::reject(std::string_view what) {
    throw LinkDown("the agent has sent {}", what);
}

void AgentLink::read_more() {
    constexpr std::size_t kLeastRoom = 64 << 10;
    if (start_ != 0) {
        std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
        end_ -= std::exchange(start_, 0);
    }
    if (buffer_.size() - end_ < kLeastRoom) buffer_.resize((end_ * 2) + kLeastRoom);
    end_ += transport_->read(std::span(buffer_).subspan(end_));
}

std::string_view AgentLink::take(std::size_t size) {
    while (end_ - start_ < size) read_more();
    start_ += size;
    return {buffer_.data() + start_ - size, size};
}

}  // namespace branchfuzz
