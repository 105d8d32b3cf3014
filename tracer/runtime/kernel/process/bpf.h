/// Classic BPF, as far as seccomp allows it. libseccomp makes such programs, and cannot run them.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace branchfuzz::runtime {

/// Whether every instruction is allowed, every jump stays inside, and the last one returns.
bool is_valid_filter(std::span<const sock_filter> code);

/// The verdict of a valid filter.
std::uint32_t run_filter(std::span<const sock_filter> code, const seccomp_data& data);

}  // namespace branchfuzz::runtime
