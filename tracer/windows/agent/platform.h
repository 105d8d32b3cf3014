#pragma once

#include <memory>

#include "tracer/windows/agent/bts_device.h"
#include "tracer/windows/agent/watcher.h"

namespace branchfuzz::agent {

/// The driver and the CPU under it. The tests' agent has a model of the CPU, which sees only the
/// branches that it is told of.
class Platform {
public:
    virtual ~Platform() = default;

    [[nodiscard]] virtual const wchar_t* device_path() const { return L"\\\\.\\BranchfuzzBts"; }
    /// The watcher to use, given the one that talks to the driver.
    virtual std::unique_ptr<Watcher> watch(std::unique_ptr<Watcher> bts, BtsDevice& /*device*/,
                                           std::uint32_t /*cpu*/) {
        return bts;
    }
    /// The self-test has just taken `count` times a branch at `from` to `to`.
    virtual void on_test_branches(BtsDevice& /*device*/, std::uint32_t /*cpu*/,
                                  std::uint64_t /*from*/, std::uint64_t /*to*/,
                                  std::uint32_t /*count*/) {}
};

/// The agent's main function.
int run_agent(std::span<wchar_t*> arguments, Platform& platform);

}  // namespace branchfuzz::agent
