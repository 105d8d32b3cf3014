#pragma once

#include <cstdint>

#include "tracer/runtime/context.h"

namespace branchfuzz::runtime {

/// What a system call does to its process, as far as a snapshot has to know.
enum class Effect : std::uint8_t {
    /// Nothing that lasts, or only what the runtime keeps.
    none,
    /// The same, but its result belongs to one process or one moment.
    personal,
    /// It changes the process for good, in a way that a fork inherits.
    inherited,
    /// On the descriptor in its first argument: it learns nothing of the content, reads, or writes.
    asks_descriptor,
    reads_descriptor,
    writes_descriptor,
    examines_path,
    opens,
    /// It gives a new descriptor, or replaces the one in its second argument.
    makes_descriptor,
    replaces_descriptor,
    /// It closes the descriptor, or changes its flags.
    changes_descriptor,
    changes_files,
    changes_memory,
    changes_signal_action,
    changes_umask,
    exits,
    unknown,
};

Effect effect_of(const Syscall& call);

/// The file that a call of `examines_path` or `opens` names.
struct PathArguments {
    int folder;
    Address path;
    /// For `opens`.
    bool may_write;
};
PathArguments path_arguments_of(const Syscall& call);

}  // namespace branchfuzz::runtime
