/// Windows has no fork, so a harness DLL runs its inputs one after another in a *host*: a second
/// copy of the agent's program, which the agent debugs as it does any target.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tracer/windows/agent/system.h"

namespace branchfuzz::agent {

constexpr std::wstring_view kHostOption = L"--host";

/// The start of the memory that the two share. The inputs' bytes follow.
struct HostInputs {
    static constexpr std::size_t kMost = 256;

    [[nodiscard]] char* bytes() { return reinterpret_cast<char*>(this + 1); }

    std::uint64_t capacity;
    std::uint32_t count;
    std::array<std::uint32_t, kMost> sizes;
    /// Why the host could not start.
    std::array<char, 1024> failure;
};

/// The host's main function. `arguments` are the name of the shared section, the DLL's path, and
/// what LLVMFuzzerInitialize is to see.
int run_host(std::span<wchar_t*> arguments);

}  // namespace branchfuzz::agent
