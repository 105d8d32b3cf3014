#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tracer/abi/channel.h"
#include "tracer/abi/runtime_start.h"

namespace branchfuzz::warden {

/// Puts the scratch and home folders in place of their markers.
std::string with_own_folders(const abi::Channel& channel, std::string_view text);

/// The target's command line and environment. Executing it gives it a shell's empty signal mask.
class Command {
public:
    Command(abi::Channel& channel, int channel_id);

    [[noreturn]] void execute_natively() const;
    [[noreturn]] void execute_translated(abi::Role role) const;

private:
    [[noreturn]] void execute(const char* program, char* const* environment) const;

    abi::Channel& channel_;
    int channel_id_;
    std::vector<std::string> arguments_;
    std::vector<std::string> environment_;
};

}  // namespace branchfuzz::warden
