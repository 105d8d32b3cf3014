#include "tracer/history/history.h"

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Command = Players::Command;

/// To run so far takes about as long as a fork.
constexpr std::uint64_t kLeastGap = 1 << 17;
/// A scan starts with chunks of so many ticks, since what is looked for is often near.
constexpr std::uint64_t kFirstSpan = 1 << 8;

TargetSpec for_history(TargetSpec spec) {
    if (spec.mode != Mode::exec) spec.mode = Mode::fork;
    spec.threading = Threading::turns;
    return spec;
}

/// At worst each has a copy of all of the process's memory.
std::size_t checkpoints_for(std::uint64_t memory) {
    constexpr std::uint64_t kRoom = std::uint64_t{2} << 30;
    return std::clamp<std::uint64_t>(kRoom / std::max<std::uint64_t>(memory, 1), 3, 24);
}

/// For the chunk after one of `ticks` whose stretches are `chunk`.
std::uint64_t next_span(std::uint64_t span, const Chunk& chunk, std::uint64_t ticks) {
    const std::size_t records =
        chunk.empty() ? 0 : std::to_address(chunk.back().records.end()) - chunk[0].records.data();
    const std::uint64_t fitting = (ticks + 1) * abi::HistoryLink::kEnough * 7 / 8 / (records + 1);
    return std::clamp(fitting, kFirstSpan, span * 4);
}

}  // namespace

History::History(TargetSpec spec, ModuleSet& modules, const Run& run)
    : process_(for_history(std::move(spec)), abi::Execution::history,
               {.largest_input = run.input.size()}),
      players_(make_run(run)),
      end_(process_.channel().history.end),
      most_checkpoints_(checkpoints_for(process_.channel().history.peak_memory)),
      checkpoints_{{start(), players_.first()}},
      current_(players_.fork(players_.first())) {
    const abi::Channel& channel = process_.channel();
    ChannelModules known(channel.modules, modules);
    for (const abi::LoadedCode code : channel.history_end.loaded) {
        if (code.module == 0 || code.module > channel.modules.last()) break;
        loaded_.push_back({known.locate({code.module}).module, code.base, code.base + code.end,
                           channel.modules.records[code.module].covered});
    }
    outcome_.crash.location = known.locate(channel.history_end.place);
}

TargetProcess& History::make_run(const Run& run) {
    abi::HistoryLink& link = process_.channel().history;
    const auto nothing = [] {};
    link.wants_last_fault = run.ends_at_fault;
    for (const bool wants_any_end : {false, true}) {
        link.wants_any_end = wants_any_end;
        process_.start(nothing, nothing);
        outcome_ = process_.run({&run.input, 1}, run.timeout, nothing, {&run.schedule, 1});
        if (link.is_ready) return process_;
        if (outcome_.kind == Outcome::Kind::refused) throw NoHistory("{}", outcome_.refusal);
        if (!run.takes_any_end) break;
        process_.stop();
    }
    if (outcome_.kind == Outcome::Kind::exited) {
        throw NoHistory("under the translator, the program {}.\n`replay` shows what is known.",
                        describe(outcome_));
    }
    throw NoHistory(
        "the process was ended before it could be looked into.\n`replay` shows what is known.");
}

void History::go_to(Moment moment) {
    moment = std::clamp(moment, start(), end_);
    const Player& nearest = std::prev(checkpoints_.upper_bound(moment))->second;
    if (now() > moment || now().ticks + kLeastGap < nearest.now.ticks) {
        players_.quit(current_);
        current_ = players_.fork(nearest);
    }
    run_with_checkpoints(moment);
}

/// Divides the way into equal parts, and the last of those again.
void History::run_with_checkpoints(Moment moment) {
    const std::uint64_t most_parts = std::max<std::size_t>(most_checkpoints_ / 3, 2);
    while (moment.ticks > now().ticks + (2 * kLeastGap)) {
        const std::uint64_t from = now().ticks;
        const std::uint64_t parts = std::min((moment.ticks - from) / kLeastGap, most_parts);
        for (std::uint64_t part = 1; part < parts; ++part) {
            players_.run(current_, Command::run, {from + ((moment.ticks - from) / parts * part)});
            keep_checkpoint(moment);
        }
    }
    if (now() < moment) players_.run(current_, Command::run, moment);
}

/// To make room, it drops the one that leaves the least gap for its distance from `wanted`.
void History::keep_checkpoint(Moment wanted) {
    if (checkpoints_.contains(now())) return;
    checkpoints_.emplace(now(), players_.fork(current_));
    if (checkpoints_.size() <= most_checkpoints_) return;
    auto least = checkpoints_.end();
    double least_worth = 0;
    for (auto each = std::next(checkpoints_.begin()); each != checkpoints_.end(); ++each) {
        const auto next = std::next(each);
        const std::uint64_t ticks = each->first.ticks;
        const std::uint64_t gap =
            (next != checkpoints_.end() ? next->first : end_).ticks - std::prev(each)->first.ticks;
        const std::uint64_t distance =
            ticks > wanted.ticks ? (ticks - wanted.ticks) * 16 : wanted.ticks - ticks;
        const double worth = static_cast<double>(gap) / static_cast<double>(distance + 1);
        if (least == checkpoints_.end() || worth < least_worth) {
            least = each;
            least_worth = worth;
        }
    }
    players_.quit(least->second);
    checkpoints_.erase(least);
}

/// Fills `chunk_` with the way there. Returns false if that had room for only its first part.
bool History::trace_to(Moment moment) {
    const Moment from = now();
    cut_into_stretches(players_.run(current_, Command::trace, moment), from, chunk_);
    return now() >= std::min(moment, end_);
}

void History::scan_forward(const Visit& visit) {
    for (std::uint64_t span = kFirstSpan; now() < end_;) {
        const std::uint64_t from = now().ticks;
        trace_to({from + span});
        span = next_span(span, chunk_, now().ticks - from);
        if (!visit(chunk_)) return;
    }
}

void History::scan_backward(Moment end, const Visit& visit) {
    for (std::uint64_t span = kFirstSpan; end > start();) {
        Moment from{end.ticks - std::min(span, end.ticks)};
        go_to(std::max(from, std::prev(checkpoints_.lower_bound(end))->first));
        do {
            from = now();
        } while (!trace_to(end));
        span = next_span(span, chunk_, end.ticks - from.ticks);
        if (!visit(chunk_)) return;
        end = from;
    }
}

const Chunk& History::step() {
    trace_to({now().ticks, now().segment, now().pc + 1});
    return chunk_;
}

std::span<const FlowRecord> History::trace_in_detail() {
    return players_.run(current_, Command::trace_in_detail, end_);
}

Bytes History::read(std::uint64_t address, std::size_t size) {
    return players_.read(current_, address, size);
}

std::vector<ThreadView> History::threads() {
    std::vector<ThreadView> all;
    for (std::uint32_t slot = 0; slot < current_.slots; ++slot) {
        if (const ThreadView view = players_.view(current_, slot); view.id != 0)
            all.push_back(view);
    }
    return all;
}

const History::LoadedModule* History::module_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(loaded_, [&](const LoadedModule& module) {
        return address >= module.base && address < module.end;
    });
    return found != loaded_.end() ? &*found : nullptr;
}

Location History::locate(std::uint64_t address) const {
    const LoadedModule* const module = module_at(address);
    return module != nullptr ? Location{module->id}.with_offset(address - module->base)
                             : Location{};
}

std::uint64_t History::address_of(Location location) const {
    const auto found = std::ranges::find(loaded_, location.module, &LoadedModule::id);
    return found != loaded_.end() ? found->base + location.offset : 0;
}

}  // namespace branchfuzz
