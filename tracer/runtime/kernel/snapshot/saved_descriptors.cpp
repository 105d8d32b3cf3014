#include "tracer/runtime/kernel/snapshot/saved_descriptors.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

using Way = SavedObject::Way;
using Role = Argument::Role;

bool is_shared_file(Way way) {
    return way == Way::file || way == Way::nameless;
}

/// Whether it gives another way to the open file, through which anything may be done unseen.
bool makes_alias(const Call& call, Undo undo) {
    if (call.number == SYS_mmap) return (call.args[3] & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED;
    return undo == Undo::opening || call.number == SYS_dup2 || call.number == SYS_dup3;
}

/// Whether it changes a part of the file that is shared with the server and not put back.
bool lasts(const Call& call, Undo undo, Way way) {
    if (way == Way::port && call.number != SYS_fcntl && call.number != SYS_ioctl)
        return undo == Undo::settings || undo == Undo::files;
    if (call.number == SYS_fcntl) {
        return call.number_at(1) == F_ADD_SEALS ||
               (undo == Undo::unknown && (is_shared_file(way) || way == Way::unknown));
    }
    return way == Way::nameless && (call.number == SYS_fchmod || call.number == SYS_fsetxattr ||
                                    call.number == SYS_fremovexattr);
}

}  // namespace

SavedDescriptors::Member* SavedDescriptors::member_at(int fd) const {
    return static_cast<std::size_t>(fd) < by_number_.size() ? by_number_[fd] : nullptr;
}

void SavedDescriptors::close_remade() const {
    for (const Member& member : members_) {
        if (member.object->is_remade()) sys(SYS_close, member.fd);
    }
    close_far_end();
    if (kernel_->run().connection.is_stream()) kernel_->descriptors().set_far_end(-1);
}

/// That of datagrams stays, if the snapshot has it.
void SavedDescriptors::close_far_end() const {
    const int fd = kernel_->descriptors().far_end();
    if (fd >= 0 && (kernel_->run().connection.is_stream() || fd != far_end_)) sys(SYS_close, fd);
}

void SavedDescriptors::release_locks() const {
    for (const Object& object : objects_) {
        if (is_shared_file(object.way)) serve::release_locks(object.members.front().fd);
    }
}

void SavedDescriptors::note_use(Object& object, Use use) {
    if (object.way == Way::unknown || (object.way == Way::stream && use == Use::moved)) return;
    if (object.use == Use::none) used_.add(&object);
    object.use = std::max(object.use, use);
    if (object.way == Way::private_file && (object.mode & O_ACCMODE) != O_RDONLY)
        has_written_files_ = true;
}

void SavedDescriptors::note_obstacle(const Object& object) {
    obstacle_ = std::min(object.milestone, obstacle_.value_or(UINT32_MAX));
    needs_others_ = needs_others_ || object.is_foreign;
}

bool SavedDescriptors::prepare_to_close(const Call& call) {
    const auto [first, last] = descriptors::closed_by(call);
    const bool replaces = call.number == SYS_dup2 || call.number == SYS_dup3;
    if (replaces && first >= static_cast<unsigned>(own_start_) && first < limit_) return false;
    for (std::size_t fd = first; fd <= last && fd < by_number_.size(); ++fd) {
        Member* const member = by_number_[fd];
        if (member == nullptr || member->is_replaced) continue;
        Object& object = *member->object;
        if (object.is_remade()) {
            note_use(object, Use::changed);
        } else if (member->backup < 0) {
            member->backup = static_cast<int>(sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, own_start_));
            if (member->backup < 0) return false;
        }
        // The server keeps the file open, and with it the locks.
        const bool may_be_locked = object.is_restless || object.use == Use::changed;
        if (is_shared_file(object.way) && may_be_locked && object.members.size() == 1 &&
            call.number == SYS_close)
            serve::release_locks(member->fd);
        member->is_replaced = true;
        replaced_.add(member);
    }
    return true;
}

void SavedDescriptors::note_result(const Call& call, Undo undo, long result) {
    for (std::size_t i = 0; i < call.args.size(); ++i) {
        const Argument argument = call.row.arguments[i];
        const Member* const member = argument.is_descriptor() ? member_at(call.fd(i)) : nullptr;
        if (member == nullptr || call.number == SYS_close) continue;
        Object& object = *member->object;
        // Its number may have gone to another since.
        const bool is_same =
            !member->is_replaced ||
            call.kernel.descriptors().peek(member->fd).milestone == object.milestone;
        const bool changes =
            argument.role != Role::folder &&
            (makes_alias(call, undo) || undo == Undo::settings || undo == Undo::files);
        if (is_same && result >= 0 && lasts(call, undo, object.way)) note_obstacle(object);
        if (!is_same || (!changes && undo != Undo::transfer && !object.is_of_proc)) continue;
        note_use(object, changes ? Use::changed : Use::moved);
        const bool has_acted =
            result >= 0 || result == -EINPROGRESS || call.thread.wait.progress != 0;
        if (object.way == Way::unknown && has_acted) note_obstacle(object);
    }
}

void SavedDescriptors::note_unseen_use() {
    for (const Member& member : members_) {
        note_use(*member.object, Use::changed);
        if (member.object->way == Way::unknown && !member.closes_on_exec)
            note_obstacle(*member.object);
    }
}

void SavedDescriptors::look_for_leavings() {
    for (Object* object : unknown_) {
        const Member& member = object->members.front();
        const int fd = member.is_replaced ? member.backup : member.fd;
        if (object->was_readable || (poll_now(fd, POLLIN) & POLLIN) == 0) continue;
        object->way == Way::port ? note_use(*object, Use::moved) : note_obstacle(*object);
    }
}

void SavedDescriptors::note_new_files() {
    for (Object& object : objects_) {
        if (object.way == Way::private_file) note_use(object, Use::changed);
    }
}

void SavedDescriptors::note_new_fork() {
    for (Object& object : objects_) note_use(object, Use::changed);
}

void SavedDescriptors::end_run(const Descriptors& now) {
    close_far_end();
    for (int fd = 0; fd < now.end(); ++fd) {
        if (now.peek(fd).kind != Descriptor::Kind::closed && member_at(fd) == nullptr)
            sys(SYS_close, fd);
    }
    for (Member* member : replaced_) {
        member->object->is_remade()
            ? sys(SYS_close, member->fd)
            : sys(SYS_dup3, member->backup, member->fd, member->closes_on_exec ? O_CLOEXEC : 0);
    }
    for (Object* object : restless_) note_use(*object, Use::changed);
    if (!used_.empty() || !replaced_.empty()) mark_poll_sets();
    for (Member* member : replaced_) member->is_replaced = false;
    replaced_.clear();
    for (const Object* object : used_) {
        if (object->use == Use::changed &&
            (is_shared_file(object->way) || object->way == Way::private_file))
            serve::release_locks(object->members.front().fd);
    }
}

/// A poll set must be remade with what it watches.
void SavedDescriptors::mark_poll_sets() {
    const auto is_stale = [&](const Watch& watch) {
        const Member* const member = member_at(watch.fd);
        return member != nullptr && (member->is_replaced || member->object->use != Use::none);
    };
    for (std::size_t before = 0; before != used_.size() + 1;) {
        before = used_.size() + 1;
        for (Object* set : poll_sets_) {
            if (set->use == Use::none && std::ranges::any_of(set->watches, is_stale))
                note_use(*set, Use::changed);
        }
    }
}

void SavedDescriptors::remake(const Object& object) const {
    SavedObject::Ends ends = object.make();
    if (object.is_connection)
        kernel_->run().connection.renew(*kernel_, ends[0], serve::File(std::exchange(ends[1], -1)));
    // Linux gives the lowest free number, which is often the one that is wanted.
    const Member& first = object.members.front();
    const bool is_in_place = object.members.size() == 1 && ends[first.end] == first.fd;
    for (int& end : ends) {
        if (member_at(end) == nullptr || (is_in_place && end == first.fd)) continue;
        sys(SYS_close,
            std::exchange(end, static_cast<int>(sys(SYS_fcntl, end, F_DUPFD, own_start_))));
    }
    for (const Member& member : object.members) {
        if (!is_in_place) {
            sys(SYS_dup3, ends[member.end], member.fd, member.closes_on_exec ? O_CLOEXEC : 0);
        } else if (member.closes_on_exec || object.way == Way::private_file) {
            sys(SYS_fcntl, member.fd, F_SETFD, member.closes_on_exec ? FD_CLOEXEC : 0);
        }
        if (object.way != Way::private_file && (member.flags & (O_NONBLOCK | O_APPEND)) != 0)
            sys(SYS_fcntl, member.fd, F_SETFL, member.flags);
    }
    if (is_in_place) ends[first.end] = -1;
    for (const int end : ends) {
        if (end >= 0) sys(SYS_close, end);
    }
}

void SavedDescriptors::begin_run() {
    for (const Object* object : used_) {
        const Member& first = object->members.front();
        if (object->is_remade()) {
            remake(*object);
            continue;
        }
        object->rewind(first.fd);
        if (object->use == Use::changed) sys(SYS_fcntl, first.fd, F_SETFL, first.flags);
    }
    for (Object* object : used_) {
        if (object->way == Way::poll_set) add_watches(object->members.front().fd, object->watches);
        object->use = Use::none;
    }
    used_.clear();
    has_written_files_ = false;
    locks_.take_all();
}

void SavedDescriptors::close_backups() {
    for (Member& member : members_) {
        if (member.backup >= 0) sys(SYS_close, std::exchange(member.backup, -1));
    }
}

}  // namespace branchfuzz::runtime
