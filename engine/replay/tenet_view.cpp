#include <set>

#include "engine/crash/instruction_walker.h"
#include "engine/replay/address_plan.h"
#include "engine/replay/line_cache.h"
#include "engine/replay/tenet_states.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

/// Counts a thread's gaps, and the other threads.
struct Survey final : BranchSink {
    explicit Survey(std::uint32_t thread) : wanted(thread) {}

    void on_branches(std::span<const Branch> /*branches*/) override {
        if (current == wanted) gaps_before_last_stretch = gaps;
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) current = event.number;
        if (current != wanted) others.insert(current);
        if (event.kind == Event::Kind::gap && current == wanted) ++gaps;
    }

    std::uint32_t wanted;
    std::uint32_t current = 0;
    std::uint64_t gaps = 0;
    std::uint64_t gaps_before_last_stretch = 0;
    std::set<std::uint32_t> others;
};

class TenetListing final : public BranchSink {
public:
    TenetListing(const Replay& replay, const AddressPlan& plan, std::uint64_t gaps, Output& out)
        : plan_(plan), out_(out), walker_(replay.guide, replay.record), gaps_left_(gaps) {}

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) write(walker_.on_branch(branch));
    }
    void on_event(const Event& event) override {
        write(walker_.on_event(event));
        if (event.kind == Event::Kind::gap && gaps_left_ > 0) --gaps_left_;
    }
    void finish() { write(walker_.finish()); }

private:
    void write(const WalkedCode& stretch) {
        if (gaps_left_ > 0) return;
        for (const Instruction& instruction : stretch.instructions) {
            const Location place = stretch.place_of(instruction);
            out_.write(lines_.line_of(
                place, [&] { return fmt::format("rip={:#x}\n", plan_.address_of(place)); }));
        }
    }

    const AddressPlan& plan_;
    Output& out_;
    InstructionWalker walker_;
    std::uint64_t gaps_left_;
    LineCache<Location> lines_;
};

}  // namespace

void write_tenet(const Replay& replay, Output& out) {
    Survey survey(replay.thread.value_or(replay.record.ending.thread));
    replay.play(survey, replay.first());
    if (!survey.others.empty()) {
        note(fmt::format("this is thread {}; --thread gives one of the {} others, such as {}",
                         survey.wanted, survey.others.size(), *survey.others.begin()));
    }
    if (replay.history != nullptr && write_tenet_states(replay, survey.wanted, out)) return;
    if (survey.gaps_before_last_stretch != 0)
        warn("the trace has gaps, which Tenet cannot show, so it starts after the last of them");
    const AddressPlan plan(replay);
    for (const auto& [module, base] : plan.bases())
        note(fmt::format("{} is at {:#x}", shown(replay.guide.modules().at(module).name), base));

    Replay one_thread = replay;
    one_thread.thread = survey.wanted;
    TenetListing listing(replay, plan, survey.gaps_before_last_stretch, out);
    one_thread.play(listing, replay.first());
    listing.finish();
}

}  // namespace branchfuzz
