/// The calls that make, copy, close and set descriptors.
#pragma once

#include <utility>

#include "tracer/runtime/kernel/descriptors/descriptors.h"

namespace branchfuzz::runtime::descriptors {

/// Notes `fd` as a new descriptor of the guest, unless it is an error. Returns it.
long note_new(Kernel& kernel, long fd, Descriptor::Kind kind = Descriptor::Kind::unexamined,
              int object = 0);

/// For any call whose result is a new descriptor of no kind that is modelled.
long make(Call& call);
/// The same where the descriptor becomes ready by what happens outside the process.
long make_watcher(Call& call);
long eventfd(Call& call);
long epoll_create(Call& call);
/// pipe, pipe2 and socketpair.
long make_pair(Call& call);
/// dup, dup2 and dup3.
long duplicate(Call& call);
long close(Call& call);
long close_range(Call& call);

long fcntl(Call& call);
Undo undo_fcntl(const Call& call);
long ioctl(Call& call);
Undo undo_ioctl(const Call& call);

/// The first and the last descriptor that a call of Undo::closing acts on.
std::pair<unsigned, unsigned> closed_by(const Call& call);

}  // namespace branchfuzz::runtime::descriptors
