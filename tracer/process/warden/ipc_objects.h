#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tracer/abi/text.h"

namespace branchfuzz::warden {

/// The System V objects and POSIX message queues of one copy of a target. The gatekeeper makes them
/// in its place, under no key or name that anything else has, so that the target meets nobody
/// else's, and all of its own can be removed.
///
/// An IPC namespace would hide the channel from the translator, and many containers give none.
/// This is plain data, so that the warden can share it with the gatekeeper and outlive that.
class IpcObjects {
public:
    enum class Kind : std::uint8_t { memory, semaphores, messages, queue };

    /// Each gives what the system call would, or a negative errno. `size` is in bytes or
    /// semaphores.
    long get(Kind kind, key_t key, std::uint64_t size, int flags);
    /// `attributes` may be null. The caller closes the descriptor.
    long open_queue(std::string_view name, int flags, mode_t mode, const void* attributes);
    long unlink_queue(std::string_view name);

    [[nodiscard]] bool has(Kind kind, int id);
    /// The target is about to remove it.
    void note_removal(Kind kind, int id);
    void remove_all();

private:
    struct Object {
        Kind kind;
        /// A removed segment can still be attached to while it has a user.
        bool is_removed;
        key_t key;
        int id;
        std::uint64_t size;
        abi::Text<256> name;
    };
    using QueueName = abi::Text<64>;

    template <typename Test>
    Object* find(Kind kind, Test test);
    bool make_room();
    [[nodiscard]] QueueName real_name(const Object& queue) const;

    /// Makes the names of this list's queues unique on the machine.
    std::uint64_t realm_ = 0;
    int next_queue_ = 0;
    std::size_t count_ = 0;
    std::array<Object, 1024> objects_;
};

}  // namespace branchfuzz::warden
