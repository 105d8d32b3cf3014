/// The views with a line for each branch or instruction.
#include "engine/crash/instruction_walker.h"
#include "engine/replay/labels.h"
#include "engine/replay/line_cache.h"
#include "engine/replay/replay.h"
#include "engine/replay/stopwatch.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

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
    virtual void on_stretch(const WalkedCode& stretch) {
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

    void on_stretch(const WalkedCode& stretch) override {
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

}  // namespace branchfuzz
