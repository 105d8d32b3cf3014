#pragma once

#include <string>

#include "tracer/process/warden/idle_watch.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::warden {

/// The real client of an untouched server, or the real server of a client, for one run. It talks
/// over Linux's own sockets, and looks at the target only from outside.
class NativePeer {
public:
    /// Before the program starts.
    explicit NativePeer(abi::Channel& channel);

    /// Takes the next step if the target waits for one. Returns false once the conversation is
    /// over.
    bool advance(std::span<const pid_t> tasks);
    /// Hears the last responses.
    void finish();

private:
    void open(std::span<const pid_t> tasks);
    void find_socket(std::span<const pid_t> tasks, serve::Dialogue::Idle& idle) const;
    [[nodiscard]] bool is_other_end(int fd) const;
    bool is_still_starting(const serve::Dialogue::Idle& idle);
    void speak();

    abi::Channel& channel_;
    const abi::Endpoint& endpoint_ = channel_.settings.endpoint;
    abi::Messages input_;
    serve::File listener_;
    serve::File socket_;
    serve::Dialogue dialogue_;
    IdleWatch watch_;
    /// As long as a traced run waits.
    std::int64_t start_up_left_ = 30 * abi::kSecond;
    /// No step is taken before then.
    std::int64_t waits_until_ = 0;
    /// The message at this position, as it is sent.
    std::optional<std::size_t> position_;
    std::string message_;
};

}  // namespace branchfuzz::warden
