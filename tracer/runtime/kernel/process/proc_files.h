/// The guest's own files under /proc. Those that would describe the runtime, or Linux's view of the
/// guest's threads, are rewritten whenever they are read from the start.
#pragma once

#include <optional>

#include "tracer/runtime/kernel/descriptors/descriptors.h"

namespace branchfuzz::runtime {

/// For a call whose `proc_file` is set.
long open_proc_file(Call& call, std::uint64_t flags);
/// What readlink gives for the call's `proc_file`, valid until the next call; nothing to ask Linux.
std::optional<std::string_view> proc_link_target(const Call& call);

/// Before a read of one.
void prepare_proc_read(Call& call, const Descriptor& descriptor);
long write_proc_file(Call& call, const Descriptor& descriptor);

// getdents64 on the folders `task`, and `fd` or `fdinfo`.
long list_threads(Call& call);
long list_descriptors(Call& call);

}  // namespace branchfuzz::runtime
