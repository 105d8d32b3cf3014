/// The part of the containment that the kernel cannot decide by itself.
///
/// A seccomp filter holds up certain system calls of the target, and the warden's first process,
/// which sees the same files but is not contained, answers them. It reads their arguments before
/// the kernel does, so a program that means to can race it; it guards against accidents.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tracer/abi/channel.h"
#include "tracer/base/descriptor.h"
#include "tracer/process/warden/filter.h"
#include "tracer/process/warden/ipc_objects.h"

namespace branchfuzz::warden {

/// What the gatekeeper looks at besides IPC objects, since nothing else on this kernel does.
struct Gates {
    /// Connecting and sending to Unix sockets.
    bool sockets = false;
    /// Changing a file's mode, owner, dates, extended attributes or length by its name.
    bool attributes = false;
};

/// Installs the filter in this process, and sends its listener through `socket`. If the kernel
/// gives no listener, IPC objects and Unix sockets are refused outright. False if it takes no
/// filter.
bool install_gates(Gates gates, int channel_id, int socket);

class Gatekeeper {
public:
    /// Waits for the listener, or for the end of `socket`. `own` are the paths below which the
    /// target may change files and reach sockets.
    Gatekeeper(abi::Channel& channel, IpcObjects& objects, std::vector<std::string> own,
               int socket);

    /// Readable when a call waits; negative if there is no filter.
    [[nodiscard]] int descriptor() const { return listener_.get(); }
    void answer_one();

private:
    /// A call's result or negative errno. Nothing lets the kernel carry it out.
    using Answer = std::optional<long>;

    Answer judge(const seccomp_notif& call);
    Answer make_object(IpcObjects::Kind kind, const seccomp_notif& call);
    Answer use_object(IpcObjects::Kind kind, int id, bool removes);
    Answer use_queue(const seccomp_notif& call);
    Answer judge_messages(pid_t caller, std::uint64_t headers, std::uint64_t count);
    Answer judge_address(pid_t caller, std::uint64_t address, std::uint64_t size,
                         bool binds = false);
    [[nodiscard]] Answer judge_attributes(const seccomp_notif& call) const;
    [[nodiscard]] Answer judge_path(pid_t caller, int folder, const std::string& path,
                                    bool follows) const;

    abi::Channel& channel_;
    IpcObjects& objects_;
    std::vector<std::string> own_;
    Descriptor listener_;
    /// Whether all abstract sockets are the target's, and else the names that it has bound.
    bool has_own_network_;
    std::set<std::string> bound_names_;
};

}  // namespace branchfuzz::warden
