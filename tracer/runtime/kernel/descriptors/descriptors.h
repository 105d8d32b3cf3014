#pragma once

#include <sys/stat.h>

#include <climits>

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/descriptors/file_end.h"
#include "tracer/runtime/kernel/table.h"

namespace branchfuzz::runtime {

/// Tells one file from all others that exist at the same time.
struct FileIdentity {
    static FileIdentity of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
    bool operator==(const FileIdentity&) const = default;

    std::uint64_t device = 0;
    std::uint64_t inode = 0;
};

/// What the kernel knows of one of the guest's descriptors.
struct Descriptor {
    enum class Kind : std::uint8_t {
        /// Or inherited, and not looked at yet.
        closed,
        /// Open, and not looked at yet.
        unexamined,
        /// A regular file, a folder, or a device that holds nothing, such as /dev/zero.
        file,
        /// /dev/null, open for writing.
        null,
        random,
        pipe,
        socket,
        event,
        /// An event that counts down one at a time.
        semaphore,
        timer,
        signals,
        poll_set,
        /// One of the guest's own files under /proc.
        proc,
        other,
    };

    /// In `object`: a socket that the guest has given a name, one that --socket names, and the
    /// guest's end of its connection with us.
    static constexpr int kNamed = -1;
    static constexpr int kEndpoint = -2;
    static constexpr int kConnection = -3;

    [[nodiscard]] bool may_block() const { return kind >= Kind::pipe && kind != Kind::proc; }

    Kind kind = Kind::closed;
    ProcFile proc_file = ProcFile::none;
    /// Which timer, signalfd or unconfigured socket pair it is.
    /// Under /proc: of which thread, or how much has been listed.
    int object = 0;
    /// The run's milestone at which it was made (process/process_table.h); 0 if it was inherited.
    std::uint32_t milestone = 0;
    /// Of a file, a pipe or a socket that has been examined.
    FileIdentity identity{};
};

/// The guest's descriptors by number. They are Linux's, and this only remembers their kinds, which
/// are looked up when first needed. Plain data.
class Descriptors {
public:
    static constexpr std::size_t kMost = 1U << 17;

    /// What is known of it already.
    [[nodiscard]] const Descriptor& peek(int fd) const;
    /// Never `unexamined`. The reference is valid until the next call.
    Descriptor& examine(int fd);
    /// Linux has given the guest this descriptor, or has closed it.
    void set(int fd, const Descriptor& descriptor);
    /// One past the highest number that anything is known of.
    [[nodiscard]] int end() const { return static_cast<int>(table_.size()); }
    /// The guest has had a descriptor with too high a number to be remembered.
    [[nodiscard]] bool has_lost_track() const { return has_lost_track_; }

    /// A descriptor of that timer or signalfd; -1 if none is left.
    [[nodiscard]] int find(Descriptor::Kind kind, int object) const;
    int next_object() { return ++objects_; }

    /// The runtime keeps descriptors of its own from `lowest` up, and the guest must not find them.
    void reserve_from(int lowest) { own_start_ = lowest; }
    [[nodiscard]] int own_start() const {
        return far_end_ >= 0 ? std::min(own_start_, far_end_) : own_start_;
    }
    /// Our end of the guest's `Connection`, which is one of those; -1 if this process has none.
    [[nodiscard]] int far_end() const { return far_end_; }
    void set_far_end(int fd) { far_end_ = fd; }
    [[nodiscard]] bool is_own(int fd) const {
        return fd >= own_start() && peek(fd).kind == Descriptor::Kind::closed;
    }

    /// The guest has had a descriptor that can become ready while no process of the run does
    /// anything.
    [[nodiscard]] bool may_hear_from_outside() const { return may_hear_from_outside_; }
    void note_outside() { may_hear_from_outside_ = true; }

    FileEnd& file_end() { return file_end_; }

private:
    Descriptor::Kind kind_of(int fd, const struct stat& status);

    int own_start_ = INT_MAX;
    int far_end_ = -1;
    int objects_ = 0;
    bool has_lost_track_ = false;
    bool may_hear_from_outside_ = false;
    FileEnd file_end_;
    Descriptor unremembered_;
    Table<Descriptor, kMost> table_;
};

bool is_nonblocking(int fd);
/// Which of `events` the descriptor has now, with any error or hang-up.
short poll_now(int fd, short events);
/// The link under /proc through which a descriptor's file can be named or opened again.
abi::Text<40> link_to(int fd);
bool read_link(const char* link, abi::Path& target);

}  // namespace branchfuzz::runtime
