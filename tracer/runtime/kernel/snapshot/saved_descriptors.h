#pragma once

#include "tracer/runtime/kernel/snapshot/file_locks.h"
#include "tracer/runtime/kernel/snapshot/saved_object.h"

namespace branchfuzz::runtime {

/// The guest's descriptors at the snapshot, and which of them a run has used. Only those cost
/// anything to put back.
class SavedDescriptors {
public:
    /// In the server, before it opens any file.
    void capture_locks() { locks_.capture(); }
    /// In the server. If one cannot be kept, this gives the milestone at which it was made.
    /// `outputs` are the files that the target was started with as standard output and error.
    std::optional<std::uint32_t> capture(Kernel& kernel, const SavedFiles& files,
                                         std::span<const FileIdentity> outputs);
    /// The number from which the runtime can keep descriptors of its own; nothing if there is no
    /// room.
    [[nodiscard]] std::optional<int> room_for_own() const;
    /// In the server, once it has those.
    void close_remade() const;
    /// In the server, when a fork has ended.
    void release_locks() const;

    /// Before a call of Undo::closing. False if it cannot be undone.
    bool prepare_to_close(const Call& call);
    void note_result(const Call& call, Undo undo, long result);
    /// Any of them may be used by a child, or by its name under /proc.
    void note_unseen_use();
    /// A socket or a watcher that runs share may have been sent what the next would find.
    void look_for_leavings();
    /// The private files have been made anew.
    void note_new_files();
    void note_new_fork();
    /// The run may have written to a private file through one of them.
    [[nodiscard]] bool has_written_files() const { return has_written_files_; }
    /// The earliest milestone of what a run has used and cannot be put back.
    [[nodiscard]] std::optional<std::uint32_t> obstacle() const { return obstacle_; }

    /// One of those leads to a process that never acts again.
    [[nodiscard]] bool needs_others() const { return needs_others_; }

    /// After a run, while `now` still tells what it has left open.
    void end_run(const Descriptors& now);
    /// Before a run, once the private files are in place.
    void begin_run();
    void close_backups();

private:
    struct Object;
    struct Member {
        int fd;
        int flags;
        bool closes_on_exec;
        std::uint8_t end = 0;
        Object* object = nullptr;
        /// The run has closed it, or put another in its place.
        bool is_replaced = false;
        int backup = -1;
    };
    /// Each includes those before it.
    enum class Use : std::uint8_t { none, moved, changed };
    struct Object : SavedObject {
        std::span<Member> members{};
        std::uint32_t milestone = 0;
        /// It may change with no call on any of its descriptors.
        bool is_restless = false;
        bool is_of_proc = false;
        /// Of one whose way is unknown.
        bool was_readable = false;
        Use use = Use::none;
    };

    void list_members(Kernel& kernel);
    Object& add_object(Kernel& kernel, const Member& first, const SavedFiles& files,
                       std::span<const FileIdentity> outputs);
    void check_connection();
    void close_far_end() const;
    bool save(Arena& arena, Object& object);
    [[nodiscard]] Member* member_at(int fd) const;
    void note_use(Object& object, Use use);
    void note_obstacle(const Object& object);
    void mark_poll_sets();
    void remake(const Object& object) const;

    Kernel* kernel_ = nullptr;
    int far_end_ = -1;
    int own_start_ = 0;
    std::uint64_t limit_ = 0;
    bool has_written_files_ = false;
    bool needs_others_ = false;
    std::optional<std::uint32_t> obstacle_;
    FileLocks locks_;

    static constexpr std::size_t kMost = Descriptors::kMost;
    Table<Member*, kMost> by_number_;
    Table<Member*, kMost> replaced_;
    Table<Object*, kMost> used_;
    Table<Object*, kMost> restless_;
    Table<Object*, kMost> poll_sets_;
    Table<Object*, kMost> unknown_;
    /// Those of one object are neighbours.
    Table<Member, kMost> members_;
    Table<Object, kMost> objects_;
};

}  // namespace branchfuzz::runtime
