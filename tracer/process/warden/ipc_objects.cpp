#include "tracer/process/warden/ipc_objects.h"

#include <sys/ipc.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "tracer/serve/file.h"

namespace branchfuzz::warden {

using abi::sys;

template <typename Test>
IpcObjects::Object* IpcObjects::find(Kind kind, Test test) {
    for (Object& object : std::span(objects_).first(count_)) {
        if (object.kind == kind && test(object)) return &object;
    }
    return nullptr;
}

long IpcObjects::get(Kind kind, key_t key, std::uint64_t size, int flags) {
    if (key != IPC_PRIVATE) {
        const Object* known =
            find(kind, [&](const Object& each) { return each.key == key && !each.is_removed; });
        if (known == nullptr && (flags & IPC_CREAT) == 0) return -ENOENT;
        if (known != nullptr && (flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0) return -EEXIST;
        if (known != nullptr) return size > known->size ? -EINVAL : known->id;
    }
    if (!make_room()) return -ENOSPC;
    const long id = kind == Kind::messages ? sys(SYS_msgget, IPC_PRIVATE, flags)
                                           : sys(kind == Kind::memory ? SYS_shmget : SYS_semget,
                                                 IPC_PRIVATE, size, flags);
    if (id >= 0) objects_[count_++] = {kind, false, key, static_cast<int>(id), size, {}};
    return id;
}

long IpcObjects::open_queue(std::string_view name, int flags, mode_t mode, const void* attributes) {
    if (name.empty()) return -ENOENT;
    if (name.find('/') != std::string_view::npos) return -EACCES;
    if (const Object* known =
            find(Kind::queue, [&](const Object& each) { return each.name.view() == name; }))
        return sys(SYS_mq_open, real_name(*known).c_str(), flags, mode, attributes);
    if ((flags & O_CREAT) == 0) return -ENOENT;
    if (!make_room()) return -ENOSPC;
    if (realm_ == 0) sys(SYS_getrandom, &realm_, sizeof realm_, 0);
    Object queue{.kind = Kind::queue, .id = next_queue_++};
    if (!queue.name.assign(name)) return -ENAMETOOLONG;
    const long fd = sys(SYS_mq_open, real_name(queue).c_str(), flags, mode, attributes);
    if (fd >= 0) objects_[count_++] = queue;
    return fd;
}

long IpcObjects::unlink_queue(std::string_view name) {
    Object* const queue =
        find(Kind::queue, [&](const Object& each) { return each.name.view() == name; });
    if (queue == nullptr || queue->is_removed) return -ENOENT;
    queue->is_removed = true;
    queue->name.assign({});
    return sys(SYS_mq_unlink, real_name(*queue).c_str());
}

bool IpcObjects::has(Kind kind, int id) {
    return find(kind, [&](const Object& each) { return each.id == id; }) != nullptr;
}

void IpcObjects::note_removal(Kind kind, int id) {
    if (Object* object = find(kind, [&](const Object& each) { return each.id == id; }))
        object->is_removed = true;
}

// Those noted as removed too, since the target may have been killed before its call went on.
void IpcObjects::remove_all() {
    for (; count_ != 0; --count_) {
        const Object& object = objects_[count_ - 1];
        switch (object.kind) {
            case Kind::memory: sys(SYS_shmctl, object.id, IPC_RMID); break;
            case Kind::semaphores: sys(SYS_semctl, object.id, 0, IPC_RMID); break;
            case Kind::messages: sys(SYS_msgctl, object.id, IPC_RMID); break;
            case Kind::queue: sys(SYS_mq_unlink, real_name(object).c_str()); break;
        }
    }
}

bool IpcObjects::make_room() {
    if (count_ == objects_.size())
        count_ = std::ranges::remove_if(objects_, &Object::is_removed).begin() - objects_.begin();
    return count_ < objects_.size();
}

IpcObjects::QueueName IpcObjects::real_name(const Object& queue) const {
    QueueName name{};
    name.append("branchfuzz-");
    name.append(serve::Digits(realm_, 16).view());
    name.append("-");
    name.append(serve::Digits(queue.id).view());
    return name;
}

}  // namespace branchfuzz::warden
