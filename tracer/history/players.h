#pragma once

#include <bitset>

#include "tracer/base/error.h"
#include "tracer/process/target_process.h"

namespace branchfuzz {

using abi::FlowRecord;
using abi::Moment;
using abi::ThreadView;

/// A run has no history, or has lost it. The message's first sentence says why.
class NoHistory : public Error {
public:
    using Error::Error;
};

/// The engine's side of a HistoryLink (abi/history.h). Each method throws NoHistory if the player
/// fails.
class Players {
public:
    using Command = abi::HistoryLink::Command;

    struct Player {
        std::uint32_t number = 0;
        Moment now;
        std::uint32_t running_slot = 0;
        std::uint32_t slots = 0;
    };

    /// The process's run must have become a player.
    explicit Players(TargetProcess& process);

    [[nodiscard]] const Player& first() const { return first_; }
    /// `command` is one of those that run. The records are valid until the next that makes any.
    std::span<const FlowRecord> run(Player& player, Command command, Moment until);
    Player fork(const Player& parent);
    void quit(const Player& player);
    Bytes read(const Player& player, std::uint64_t address, std::size_t size);
    ThreadView view(const Player& player, std::uint32_t slot);

private:
    Player ask(std::uint32_t number, Command command);
    [[nodiscard]] Player take_answer(std::uint32_t number) const;

    TargetProcess& process_;
    abi::HistoryLink& link_;
    std::bitset<abi::HistoryLink::kMostPlayers> is_taken_{1};
    Player first_;
};

}  // namespace branchfuzz
