/// Finding the socket of --socket among a target's, and making our end of it.
#pragma once

#include <optional>

#include "tracer/abi/channel.h"
#include "tracer/serve/file.h"

namespace branchfuzz::serve {

/// One of SOL_SOCKET; 0 if `fd` is no socket.
int socket_option(int fd, int name);
/// What an ioctl such as FIONREAD counts; 0 if it fails.
int queued_bytes(int fd, unsigned long request);
abi::SocketName own_name(int fd);
abi::SocketName peer_name(int fd);

/// The name of a listener, or of a datagram socket that is bound and not connected.
std::optional<abi::SocketName> listening_name(int fd);

bool is_endpoint(const abi::Endpoint& endpoint, const abi::SocketName& name);
/// The absolute path of a Unix endpoint that is a file; else empty.
abi::Path endpoint_path(const abi::Channel& channel);

/// As --socket takes it, such as `tcp:80`.
abi::Text<128> option_for(const abi::SocketName& name);

/// Where a client finds the endpoint that listens under `name`.
abi::SocketName destination_of(const abi::Channel& channel, abi::SocketName name);
/// Our socket for talking to `destination`, with the same address in every run. One for a stream is
/// connected. It does not block. If that fails, it has the error.
File dial(const abi::SocketName& destination);
/// Our socket for a target that is a client: a listener, or a bound datagram socket.
File listen_at(const abi::SocketName& name);

/// The sockets that a target listens on, as they are told to the user.
class ListenerList {
public:
    void add(const abi::SocketName& name);
    [[nodiscard]] bool empty() const { return first_.empty(); }
    /// Ends the target, which waits and has not listened on the endpoint.
    [[noreturn]] void refuse_wrong_endpoint(abi::Channel& channel) const;
    /// Ends the target, which waits for a client and was given no --socket.
    [[noreturn]] void refuse_without_endpoint(abi::Channel& channel) const;

private:
    abi::Text<128> first_{};
    abi::Text<512> all_{};
};

}  // namespace branchfuzz::serve
