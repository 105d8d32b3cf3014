#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "tracer/base/error.h"

namespace branchfuzz {

/// The agent cannot be reached any more. The text says what happened, and starts a sentence.
class LinkDown : public Error {
public:
    using Error::Error;
};

constexpr std::string_view kHowToReachAgent =
    "The command of --agent must start branchfuzz-agent.exe, and ask for no password.";

/// The byte streams to and from one agent. Its calls throw LinkDown, or Interrupted.
class Transport {
public:
    virtual ~Transport() = default;

    /// Waits for at least one byte.
    virtual std::size_t read(std::span<char> room) = 0;
    virtual void write(std::string_view bytes) = 0;
};

/// Runs `command` with /bin/sh in `folder`, with no terminal. It ends with the Transport. The link
/// is down when the command ends, or is silent for half a minute while it is waited for.
std::unique_ptr<Transport> start_command(const std::string& command,
                                         const std::filesystem::path& folder);

}  // namespace branchfuzz
