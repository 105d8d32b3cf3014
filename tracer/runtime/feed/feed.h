/// A feed is one way to give a program its input. It tells where a run can start at the latest, and
/// may say where it ends. Nothing else asks which feed is in use.
#pragma once

#include <optional>

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/memory/arena.h"
#include "tracer/runtime/kernel/supervisor.h"
#include "tracer/runtime/kernel/threads/idle.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime {

struct FeedArea;

class Feed {
public:
    /// The one that the channel's settings ask for.
    static Feed& make(abi::Channel& channel, Arena& arena, FeedArea& shared);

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
    /// What it means that a thread has come to a waypoint.
    enum class Passage : std::uint8_t { nothing, takes_input, ends_run };
    virtual Passage passage_at(Waypoint /*point*/, Thread& /*thread*/) { return Passage::nothing; }
    /// Where it takes its input: does what all runs can share, and then what each needs.
    virtual void prepare_passage(Kernel& /*kernel*/, Thread& /*thread*/) {}
    virtual void pass_input(Thread& /*thread*/) {}

    /// As the supervisor's.
    virtual bool end_idleness(Kernel& /*kernel*/, const Awaited& /*awaited*/) { return false; }

    /// What the server must do for a run when the last one has changed no file.
    [[nodiscard]] virtual serve::Server::Preparation preparation() const = 0;
    /// The server has swept the private folders.
    virtual void note_sweep() = 0;
    /// At a snapshot, and before each run from there.
    virtual void mark() {}
    virtual void rewind(Kernel& /*kernel*/) {}

    /// Whether the snapshot may be in any process of the target, as a daemon needs.
    [[nodiscard]] virtual bool follows_children() const { return false; }
    /// Whether no other process is running, or will before this one waits.
    virtual bool has_the_floor(Kernel& /*kernel*/) { return false; }
    /// The other processes never act again, and the caller's forks go on in their place.
    virtual void leave_others_behind() {}

    /// At a call that uses the input: how many of its bytes have been used so far, if a run of any
    /// input that starts with those would be in the same state here.
    virtual std::optional<std::size_t> prefix_used(const Call& /*call*/) { return std::nullopt; }
    /// Whether the current input, which starts with the prefix at the mark, can go on from there.
    [[nodiscard]] virtual bool can_go_on() const { return false; }

protected:
    ~Feed() = default;
};

}  // namespace branchfuzz::runtime
