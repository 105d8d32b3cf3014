/// The views with a line for each branch or instruction.
#include "engine/replay/address_plan.h"
#include "engine/replay/instruction_walker.h"
#include "engine/replay/labels.h"
#include "engine/replay/stopwatch.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// Makes the line of each key once. A long trace is mostly the same few lines.
template <typename Key>
class LineCache {
public:
    const std::string& line_of(const Key& key, const auto& make) {
        const std::uint32_t number = keys_.intern(key);
        if (number == lines_.size()) lines_.push_back(make());
        return lines_[number];
    }

private:
    DenseIndex<Key> keys_;
    std::vector<std::string> lines_;
};

/// Writes the lines that start with `#`, and leaves the others to a subclass.
class Listing : public BranchSink {
public:
    Listing(const Replay& replay, Output& out)
        : guide(replay.guide), output(out), walker(replay.guide, replay.record) {}

    void on_event(const Event& event) override {
        on_stretch(walker.on_event(event));
        if (const std::string text = event_text(event); !text.empty()) output.print("{}\n", text);
    }
    void on_clock(const Clock& clock) override { stopwatch.set(clock); }
    virtual void on_stretch(const InstructionWalker::Stretch& stretch) {
        stopwatch.count(stretch.instructions.size());
        const std::string time = stopwatch.has_news() ? stopwatch.read() : "";
        if (!time.empty()) output.print("# {}\n", time);
    }

    CodeGuide& guide;
    Output& output;
    InstructionWalker walker;
    Stopwatch stopwatch;
};

class BranchListing final : public Listing {
public:
    using Listing::Listing;

    void on_branches(std::span<const Branch> branches) override {
        const ModuleSet& modules = guide.modules();
        for (const Branch& branch : branches) {
            if (stopwatch.is_running()) on_stretch(walker.on_branch(branch));
            const TraceStep key{branch.from, branch.to, static_cast<std::uint32_t>(branch.kind)};
            output.write(lines_.line_of(key, [&] {
                return fmt::format("{} {} {}\n", modules.describe(branch.from),
                                   modules.describe(branch.to), kind_name(branch.kind));
            }));
        }
    }

private:
    LineCache<TraceStep> lines_;
};

class InstructionListing final : public Listing {
public:
    using Listing::Listing;

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) on_stretch(walker.on_branch(branch));
    }

    void on_stretch(const InstructionWalker::Stretch& stretch) override {
        Listing::on_stretch(stretch);
        for (const Instruction& instruction : stretch.instructions) {
            const Location place = stretch.place_of(instruction);
            output.write(lines_.line_of(place, [&] { return line_of(place); }));
        }
    }

private:
    std::string line_of(Location place) {
        const std::string code = fmt::format("{}  {}", guide.modules().describe(place),
                                             disassemble(guide.image_of(place), place.offset));
        const std::string name = name_text(guide, place);
        return name.empty() ? code + '\n' : fmt::format("{:<60} ; {}\n", code, name);
    }

    LineCache<Location> lines_;
};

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
    void write(const InstructionWalker::Stretch& stretch) {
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

void write_branches(const Replay& replay, Output& out) {
    BranchListing listing(replay, out);
    replay.play(listing, replay.first());
}

void write_instructions(const Replay& replay, Output& out) {
    InstructionListing listing(replay, out);
    replay.play(listing, replay.first());
    listing.on_stretch(listing.walker.finish());
}

void write_tenet(const Replay& replay, Output& out) {
    Survey survey(replay.thread.value_or(replay.record.ending.thread));
    replay.play(survey, replay.first());
    if (!survey.others.empty()) {
        note(fmt::format("this is thread {}; --thread gives one of the {} others, such as {}",
                         survey.wanted, survey.others.size(), *survey.others.begin()));
    }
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
