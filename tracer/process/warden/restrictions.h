#pragma once

#include <linux/filter.h>

#include <span>
#include <string>
#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz::warden {

/// The part of the containment that needs no namespace: Landlock, seccomp and capabilities. It
/// binds this process and all that it starts, and adds what it achieves to `granted`.
void restrict_process(const std::vector<std::string>& writable, bool allow_network,
                      abi::Containment& granted);

/// Adds a seccomp filter to this process.
bool install_filter(std::span<sock_filter> program);

/// Makes PTRACE_TRACEME, the usual check for a debugger, seem to succeed from now on.
void hide_tracer();

}  // namespace branchfuzz::warden
