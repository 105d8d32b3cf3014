#include "tracer/history/players.h"

namespace branchfuzz {
namespace {

const char* failure_text(abi::HistoryLink::Failure failure) {
    using enum abi::HistoryLink::Failure;
    switch (failure) {
        case journal_full:
            return "system calls have given the process over 1 GiB.\nShorten the input with "
                   "`tmin`.";
        case shared_task:
            return "another task has run in the process's memory at the same time.\n`replay` shows "
                   "its branches.";
        case no_memory: return "a copy of the process has got no memory.\nFree some, or raise -m.";
        case file_gone:
            return "a file that the process had mapped can no longer be opened.\nPut it back.";
        case flow_full:
            return "the process has run millions of instructions with few branches.\n`replay` "
                   "shows "
                   "its branches.";
        default:
            return "the process does not repeat, as when its memory is changed through a shared "
                   "mapping.\n`replay` shows its branches.";
    }
}

}  // namespace

Players::Players(TargetProcess& process)
    : process_(process), link_(process.channel().history), first_(take_answer(0)) {}

Players::Player Players::take_answer(std::uint32_t number) const {
    if (link_.failure != abi::HistoryLink::Failure::none)
        throw NoHistory("{}", failure_text(link_.failure));
    constexpr std::uint32_t kMostSlots = 1 << 14;
    return {number, link_.now, link_.running_slot, std::min(link_.slots, kMostSlots)};
}

Players::Player Players::ask(std::uint32_t number, Command command) {
    link_.command = command;
    link_.is_answered = false;
    abi::ring(link_.bells[number]);
    if (!process_.await_player())
        throw NoHistory("a copy of the process has been killed.\nFree some memory, and try again.");
    return take_answer(number);
}

std::span<const FlowRecord> Players::run(Player& player, Command command, Moment until) {
    link_.until = until;
    player = ask(player.number, command);
    return std::span(link_.flow).first(std::min<std::size_t>(link_.flow_size, link_.flow.size()));
}

Players::Player Players::fork(const Player& parent) {
    std::uint32_t number = 0;
    while (is_taken_.test(number)) ++number;
    is_taken_.set(number);
    link_.argument = number;
    Player child = ask(parent.number, Command::fork);
    child.number = number;
    return child;
}

void Players::quit(const Player& player) {
    ask(player.number, Command::quit);
    is_taken_.reset(player.number);
}

Bytes Players::read(const Player& player, std::uint64_t address, std::size_t size) {
    link_.argument = address;
    link_.size = size = std::min(size, link_.data.size());
    ask(player.number, Command::read);
    return {link_.data.begin(), link_.data.begin() + std::min<std::size_t>(link_.size, size)};
}

ThreadView Players::view(const Player& player, std::uint32_t slot) {
    link_.argument = slot;
    ask(player.number, Command::view);
    return link_.thread;
}

}  // namespace branchfuzz
