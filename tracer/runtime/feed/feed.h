/// A feed is one way to give a program its input. It tells where a run can start at the latest, and
/// may say where it ends. Nothing else asks which feed is in use.
#pragma once

#include <optional>

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/memory/arena.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime {

class Feed {
public:
    /// The one that the channel's settings ask for.
    static Feed& make(abi::Channel& channel, Arena& arena);

    /// What a call does with the input. Runs can share only the calls before the first that does
    /// anything.
    enum class Use : std::uint8_t {
        none,
        /// It may learn the input's size, or changes its file.
        examines,
        opens,
        reads,
    };
    virtual Use use_by(const Call& call) = 0;

    /// Whether the call says that the program is done with its input, and ready for another.
    [[nodiscard]] virtual bool ends_run(const Call& call) const = 0;
    /// The result of a call that the feed stands in for.
    virtual std::optional<long> answer(Call& call) = 0;

    /// What the server must do for a run when the last one has changed no file.
    [[nodiscard]] virtual serve::Server::Preparation preparation() const = 0;
    /// The server has swept the private folders.
    virtual void note_sweep() = 0;

protected:
    ~Feed() = default;
};

}  // namespace branchfuzz::runtime
