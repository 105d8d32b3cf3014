/// How `SavedDescriptors` finds out what the guest's descriptors are.
#include <linux/magic.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/snapshot/saved_descriptors.h"
#include "tracer/serve/endpoint.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::runtime {
namespace {

using Way = SavedObject::Way;

bool is_unnamed_pipe(int fd) {
    struct statfs system{};
    return sys(SYS_fstatfs, fd, &system) == 0 && system.f_type == PIPEFS_MAGIC;
}

/// Equal for the descriptors of one object. A copy has the milestone of its original.
std::array<std::uint64_t, 4> key_of(const Descriptor& descriptor, int fd, int flags) {
    using enum Descriptor::Kind;
    const auto kind = static_cast<std::uint64_t>(descriptor.kind);
    if (descriptor.kind == pipe)
        return {kind, descriptor.identity.device, descriptor.identity.inode};
    if (descriptor.kind == socket && descriptor.object > 0)
        return {kind, abi::to_word(descriptor.object)};
    const bool is_told_apart = descriptor.milestone != 0 || descriptor.kind == file;
    return {kind, is_told_apart ? descriptor.milestone : abi::to_word(~fd),
            descriptor.identity.inode, abi::to_word(flags)};
}

void classify_file(const abi::Channel& channel, const SavedFiles& files, int fd,
                   SavedObject& object) {
    struct stat status{};
    abi::Path path;
    sys(SYS_fstat, fd, &status);
    read_link(link_to(fd).c_str(), path);
    object.path = files.find(path.view());
    // What is written to one of the user's files stays, and must not be read by the next run.
    const bool is_database = S_ISREG(status.st_mode) && (object.mode & O_ACCMODE) == O_RDWR &&
                             !is_private_file(channel, fd);
    object.way = object.path != nullptr                            ? Way::private_file
                 : S_ISREG(status.st_mode) && status.st_nlink == 0 ? Way::nameless
                 : is_database                                     ? Way::unknown
                                                                   : Way::file;
}

/// For a socket of a target that has --socket, and so a network of its own.
void classify_socket(Kernel& kernel, int fd, SavedObject& object) {
    const int type = serve::socket_option(fd, SO_TYPE);
    const bool is_pair = serve::peer_name(fd).size == sizeof(sa_family_t);
    if (kernel.run().connection.is_faked_on(kernel, fd)) {
        object.is_connection = true;
        object.way = Way::sockets;
    } else if (serve::socket_option(fd, SO_ACCEPTCONN) != 0 ||
               ((type == SOCK_DGRAM || type == SOCK_RAW) && !is_pair)) {
        object.way = Way::port;
    }
}

Way way_of(const Descriptor& descriptor, int fd, int flags) {
    using enum Descriptor::Kind;
    switch (descriptor.kind) {
        case null:
        case random: return Way::stream;
        case file: return Way::file;
        case pipe: return is_unnamed_pipe(fd) && (flags & O_DIRECT) == 0 ? Way::pipe : Way::unknown;
        case socket: return descriptor.object > 0 ? Way::sockets : Way::unknown;
        case event:
        case semaphore: return Way::event;
        case timer:
        case signals: return Way::tick_file;
        case poll_set: return Way::poll_set;
        // The others would show the server.
        case proc:
            return descriptor.proc_file <= ProcFile::process || is_rewritten(descriptor.proc_file)
                       ? Way::file
                       : Way::unknown;
        default: return Way::unknown;
    }
}

}  // namespace

void SavedDescriptors::list_members(Kernel& kernel) {
    Descriptors& table = kernel.descriptors();
    serve::for_each_descriptor(0, [&](int fd) {
        table.examine(fd);
        if (fd >= table.end()) return;
        members_.add({fd, static_cast<int>(sys(SYS_fcntl, fd, F_GETFL)),
                      sys(SYS_fcntl, fd, F_GETFD) == FD_CLOEXEC});
    });
    std::ranges::sort(members_, {}, [&](const Member& member) {
        return std::pair(key_of(table.peek(member.fd), member.fd, member.flags), member.fd);
    });
    for (Member& member : members_) {
        while (by_number_.size() <= static_cast<std::size_t>(member.fd)) by_number_.add(nullptr);
        by_number_[member.fd] = &member;
    }
}

SavedDescriptors::Object& SavedDescriptors::add_object(Kernel& kernel, const Member& first,
                                                       const SavedFiles& files,
                                                       std::span<const FileIdentity> outputs) {
    const Descriptor& descriptor = kernel.descriptors().peek(first.fd);
    const bool is_output =
        descriptor.identity.inode != 0 && std::ranges::count(outputs, descriptor.identity) != 0;
    Object& object =
        objects_.add({{is_output ? Way::stream : way_of(descriptor, first.fd, first.flags)}});
    object.milestone = descriptor.milestone;
    object.is_of_proc = descriptor.kind == Descriptor::Kind::proc;
    object.is_restless = object.way == Way::tick_file;
    if (object.way == Way::stream) object.position = -1;
    if (descriptor.kind == Descriptor::Kind::semaphore) object.mode = EFD_SEMAPHORE;
    if (descriptor.kind == Descriptor::Kind::socket && object.way == Way::unknown &&
        kernel.channel().settings.endpoint)
        classify_socket(kernel, first.fd, object);
    if (object.way == Way::file) {
        object.mode = first.flags;
        object.position = sys(SYS_lseek, first.fd, 0, SEEK_CUR);
        classify_file(kernel.channel(), files, first.fd, object);
    }
    return object;
}

std::optional<std::uint32_t> SavedDescriptors::capture(Kernel& kernel, const SavedFiles& files,
                                                       std::span<const FileIdentity> outputs) {
    kernel_ = &kernel;
    far_end_ = kernel.descriptors().far_end();
    list_members(kernel);
    const Descriptors& table = kernel.descriptors();
    const auto key_at = [&](const Member& member) {
        return key_of(table.peek(member.fd), member.fd, member.flags);
    };
    Object* object = nullptr;
    for (Member& member : members_) {
        if (object == nullptr || key_at(member) != key_at(object->members.front())) {
            object = &add_object(kernel, member, files, outputs);
            object->members = {&member, 0};
            if (object->way == Way::poll_set) poll_sets_.add(object);
        }
        object->members = {object->members.data(), object->members.size() + 1};
        member.object = object;
        if (object->way == Way::pipe) member.end = (member.flags & O_ACCMODE) == O_RDONLY ? 0 : 1;
        if (object->way == Way::sockets)
            member.end =
                table.peek(member.fd).identity == table.peek(object->members.front().fd).identity
                    ? 0
                    : 1;
    }

    // Which events wait in a poll set must be asked before anything is emptied.
    if (table.has_lost_track()) obstacle_ = 0;
    check_connection();
    for (const bool are_poll_sets : {true, false}) {
        for (Object& each : objects_) {
            if ((each.way == Way::poll_set) == are_poll_sets && !save(kernel.space().arena(), each))
                note_obstacle(each);
        }
    }
    rlimit limit{};
    sys(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    limit_ = limit.rlim_cur;
    own_start_ = room_for_own().value_or(0);
    return obstacle_;
}

/// Runs need both ends of a connection that is open.
void SavedDescriptors::check_connection() {
    const Connection& connection = kernel_->run().connection;
    if (connection.stage() != Connection::Stage::open || !connection.is_stream()) return;
    if (connection.is_shut() || kernel_->descriptors().far_end() < 0 ||
        std::ranges::count(objects_, true, &Object::is_connection) != 1)
        obstacle_ = kernel_->run().processes.milestone();
}

bool SavedDescriptors::save(Arena& arena, Object& object) {
    SavedObject::Ends ends{-1, -1};
    for (const Member& member : object.members) ends[member.end] = member.fd;
    if (object.is_connection) ends[1] = kernel_->descriptors().far_end();
    const bool has_two_ends = object.way == Way::pipe || object.way == Way::sockets;
    const abi::Channel& channel = kernel_->channel();
    if (channel.settings.endpoint &&
        (kernel_->run().processes.has_others() || channel.control.snapshots.is_nested)) {
        if (has_two_ends && std::min(ends[0], ends[1]) < 0 &&
            poll_now(object.members.front().fd, 0) == 0)
            object.way = Way::unknown;
        object.is_foreign = object.way == Way::unknown;
    }
    if (!object.save(arena, ends)) return false;
    const bool is_locked = std::ranges::any_of(
        object.members, [&](const Member& member) { return locks_.has(member.fd); });
    // A pipe that holds a here-document may be read through /dev/fd.
    if (is_locked || object.is_connection ||
        (object.way == Way::pipe && !object.content[0].empty()))
        object.is_restless = true;
    if (object.is_restless) restless_.add(&object);
    if (object.way == Way::unknown || object.way == Way::port)
        unknown_.add(&object)->was_readable = poll_now(object.members.front().fd, POLLIN) != 0;
    return true;
}

std::optional<int> SavedDescriptors::room_for_own() const {
    // Linux copies its table of descriptors at each fork, so they are not put higher than need be.
    constexpr rlim_t kLeastRoom = 32;
    const rlim_t used = by_number_.size();
    if (limit_ < used + (2 * kLeastRoom)) return std::nullopt;
    return static_cast<int>(std::min((2 * used) + 1984, limit_ - kLeastRoom));
}

}  // namespace branchfuzz::runtime
