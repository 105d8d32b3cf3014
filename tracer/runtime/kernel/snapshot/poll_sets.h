#pragma once

#include <sys/epoll.h>

#include <optional>
#include <span>

#include "tracer/runtime/kernel/memory/arena.h"

namespace branchfuzz::runtime {

/// One descriptor in an epoll set.
struct Watch {
    int fd;
    epoll_event event;
    /// Its place among the events that waited to be taken, from 1; 0 if it had none.
    int turn;
};

/// What the set watches, in order of `turn`. This takes the events that wait. Nothing if the set
/// cannot be made anew.
std::optional<std::span<const Watch>> save_watches(Arena& arena, int set);
/// Fills an empty set so that the same events wait in it, in the same order.
void add_watches(int set, std::span<const Watch> watches);

}  // namespace branchfuzz::runtime
