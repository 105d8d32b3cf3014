/// What the loader has left in a process, as gdb asks for it.
#pragma once

#include <elf.h>

#include "tracer/history/history.h"

namespace branchfuzz {

/// It moves the history to its start.
std::vector<Elf64_auxv_t> read_auxiliary_vector(History& history);

/// 0 if it has no such entry.
std::uint64_t auxiliary_value(std::span<const Elf64_auxv_t> entries, std::uint64_t type);

/// Where a thread has its copy of a module's thread-local variables, under the GNU C library.
/// `link_map` is the loader's entry for the module, or 0 in a static program. Nothing if the thread
/// has none yet.
std::optional<std::uint64_t> find_thread_locals(History& history,
                                                std::span<const Elf64_auxv_t> auxiliary,
                                                const ThreadView& thread, std::uint64_t link_map);

}  // namespace branchfuzz
