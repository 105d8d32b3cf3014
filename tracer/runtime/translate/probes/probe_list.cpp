#include "tracer/runtime/translate/probes/probe_list.h"

#include <algorithm>

namespace branchfuzz::runtime {

ProbeList::ProbeList(CodeCache& cache, Linker& linker)
    : settings_(cache.channel().settings),
      edge_counts_(cache),
      arrivals_(cache),
      branch_logger_(cache),
      decisions_(cache, linker),
      loops_(cache, linker),
      hooks_(cache, linker),
      marks_(cache, linker),
      accesses_(cache, linker),
      compares_(cache, linker),
      ticks_(cache, linker),
      flow_(cache, linker) {
    choose(false, false);
}

void ProbeList::add(Countdown countdown) {
    choose(countdown == Countdown::loops || has(Countdown::loops),
           countdown == Countdown::decisions || has(Countdown::decisions));
}

void ProbeList::choose_for_player() {
    in_use_ = {&flow_, &ticks_};
    size_ = 2;
}

bool ProbeList::has(Countdown countdown) const {
    return countdown == Countdown::loops ? contains(loops_) : contains(decisions_);
}

bool ProbeList::contains(const Probe& probe) const {
    return std::find(begin(), end(), &probe) != end();
}

// A thread that a countdown stops goes on at the target of a way, or runs an instruction's probes
// again. So a countdown comes after all that observes a way, and before all that precedes an
// instruction.
void ProbeList::choose(bool loops, bool decisions) {
    const bool logs = settings_.execution == abi::Execution::packets;
    const bool counts = settings_.execution == abi::Execution::counters && !settings_.log_compares;
    size_ = 0;
    const auto use = [&](Probe& probe, bool wanted) {
        if (wanted) in_use_[size_++] = &probe;
    };
    use(edge_counts_, counts);
    use(arrivals_, counts && settings_.count_arrivals);
    use(branch_logger_, logs);
    use(ticks_, settings_.execution == abi::Execution::history);
    use(decisions_, decisions);
    use(loops_, loops);
    use(hooks_, true);
    use(marks_, settings_.has_marks());
    use(accesses_, settings_.checks != abi::Checks::none);
    use(compares_, settings_.log_compares);
    decisions_.set_loops_follow(loops);
}

}  // namespace branchfuzz::runtime
