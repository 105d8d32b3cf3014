#pragma once

#include "tracer/runtime/kernel/snapshot/poll_sets.h"
#include "tracer/runtime/kernel/snapshot/saved_files.h"

namespace branchfuzz::runtime {

/// What one or more of the guest's descriptors lead to at the snapshot: an open file, or both ends
/// of a pipe or a socket pair.
struct SavedObject {
    /// How it is kept.
    enum class Way : std::uint8_t {
        // Runs share these with the server.
        /// Nothing of it is put back: /dev/null, a random device, or the target's output.
        stream,
        /// Its position, flags and locks are put back.
        file,
        /// A file with no name, whose content is put back too.
        nameless,
        /// It cannot be put back, so a run that uses it moves the snapshot to before it was made.
        unknown,

        /// A listener or a datagram socket in the target's own network. What waits there is
        /// dropped.
        port,
        // The server closes these, and each fork makes them anew.
        /// One of the `SavedFiles`.
        private_file,
        pipe,
        sockets,
        event,
        tick_file,
        poll_set,
    };
    /// A descriptor for each end, or a negative number. Only a pipe and sockets have a second.
    using Ends = std::array<int, 2>;

    [[nodiscard]] bool is_remade() const { return way >= Way::private_file; }

    /// Reads its state, which may empty it. False if that cannot be kept.
    bool save(Arena& arena, Ends ends);
    /// For one that is remade. A poll set is still empty.
    [[nodiscard]] Ends make() const;
    /// For a file that is not.
    void rewind(int fd) const;

    Way way;
    /// Its other end is in a process that the snapshot leaves behind, and that never acts again.
    bool is_foreign = false;
    /// It is the guest's `Connection`, whose second end is ours.
    bool is_connection = false;
    /// Of a file, as F_GETFL gives them; of an event, EFD_SEMAPHORE or 0; of sockets, their type;
    /// of a pipe, its capacity.
    int mode = 0;
    /// A file's position, or the count of an event or a tick file.
    std::int64_t position = 0;
    const char* path = nullptr;
    /// That of a nameless file or a pipe. For sockets, the messages that wait at each end.
    std::array<Bytes, 2> content{};
    std::span<const Watch> watches{};
};

}  // namespace branchfuzz::runtime
