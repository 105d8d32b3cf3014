/// The guest's connection with us, on the socket of --socket. All processes of a run share it.
///
/// We knock with a real connection, so that Linux itself wakes whoever is to accept it. What that
/// call gives is then replaced by one end of a Unix socket pair. A pair costs a third of what TCP
/// does, has no timers, and can be made anew for each run. The guest cannot tell, since the
/// addresses and options that it asks for are kept here. Datagrams are simply Linux's.
#pragma once

#include "tracer/abi/conversation.h"
#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/serve/file.h"

namespace branchfuzz::runtime {

/// Plain data.
class Connection {
public:
    enum class Stage : std::uint8_t { unopened, knocked, open };

    [[nodiscard]] Stage stage() const { return stage_; }
    [[nodiscard]] bool is_stream() const { return own_.type != SOCK_DGRAM; }
    /// Whether the guest's `fd` is its end, or the datagram socket that we talk to.
    bool is_on(Kernel& kernel, int fd) const;
    /// The same for a stream alone.
    bool is_faked_on(Kernel& kernel, int fd) const { return is_stream() && is_on(kernel, fd); }

    /// Connects to a listener, or opens our side for a datagram socket. Returns 0 or an error.
    long reach(Kernel& kernel, const abi::SocketName& destination);
    /// After an accept that has given `fd`.
    void note_accepted(Kernel& kernel, int fd);
    /// Before the guest connects `fd`, or sends from it, to `name`. Gives the result of a connect
    /// that we have answered.
    std::optional<long> note_dialled(Kernel& kernel, int fd, const abi::SocketName& name);

    [[nodiscard]] const abi::SocketName& own_name() const { return own_; }
    [[nodiscard]] const abi::SocketName& peer_name() const { return peer_; }
    /// As the system calls, on memory of the runtime's.
    long get_option(int fd, int level, int name, void* value, socklen_t* size) const;
    long set_option(int fd, int level, int name, const void* value, socklen_t size);

    /// A snapshot cannot make it anew once the guest has shut it down.
    void note_shutdown() { is_shut_ = true; }
    [[nodiscard]] bool is_shut() const { return is_shut_; }
    /// Takes a pair that a snapshot has made anew. `far_end` is closed.
    void renew(Kernel& kernel, int guests_end, serve::File far_end);

private:
    struct Option {
        int level;
        int name;
        socklen_t size;
        std::array<std::uint8_t, 20> value;
    };

    void replace(Kernel& kernel, int fd);
    void remember(const Option& option);

    Stage stage_ = Stage::unopened;
    bool is_shut_ = false;
    abi::SocketName own_;
    abi::SocketName peer_;
    FileIdentity identity_;
    Table<Option, 32> options_;
};

}  // namespace branchfuzz::runtime
