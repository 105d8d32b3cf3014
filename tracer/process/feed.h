#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz {

struct TargetSpec;

/// A way to give a target its input: the engine's half of one of the runtime's feeds. Each is one
/// object without state, which lives as long as the process.
class Feed {
public:
    /// What the first word of a target's command names.
    enum class Subject : std::uint8_t { program, library };

    /// What the warden executes.
    struct Command {
        std::filesystem::path program;
        std::vector<std::string> arguments;
    };

    /// The input is a file, which may be the standard input.
    static const Feed& file();
    /// The input is the argument of a library's LLVMFuzzerTestOneInput.
    static const Feed& harness();
    /// The input is that of one call of the spec's function.
    static const Feed& function();
    /// The input is messages for the spec's endpoint.
    static const Feed& socket();

    virtual ~Feed() = default;

    [[nodiscard]] virtual Subject subject() const = 0;
    /// Whether one process can be given one input after another, with no snapshot.
    [[nodiscard]] virtual bool can_persist() const = 0;
    /// Throws an Error if an option of `spec` makes no sense with this feed.
    virtual void check(const TargetSpec& spec) const = 0;
    /// The bytes that one run may need, if the user's inputs have up to `largest_input`.
    [[nodiscard]] virtual std::size_t room_for(std::size_t largest_input) const = 0;
    /// Tells `settings` of this feed, and gives the command to execute for the user's.
    /// `settings.reuse` must be set, and `room` is what `room_for` gave.
    [[nodiscard]] virtual Command plan(Command users, std::size_t room,
                                       abi::Settings& settings) const = 0;
};

}  // namespace branchfuzz
