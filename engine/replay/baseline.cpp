#include "engine/replay/baseline.h"

#include "engine/replay/labels.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Change = Triage::Change;

/// Of a group's inputs, the one with the most to say decides.
int weight_of(Fate fate) {
    constexpr std::array kOrder{Fate::fixed, Fate::not_checked, Fate::changed, Fate::still_there};
    return static_cast<int>(std::ranges::find(kOrder, fate) - kOrder.begin());
}

class Judge {
public:
    explicit Judge(const Triage& triage) : triage_(triage) {
        for (std::size_t i = 0; i < triage.groups.size(); ++i) {
            for (const fs::path& input : triage.groups[i].inputs) groups_[input] = i;
        }
    }

    [[nodiscard]] Change judge(const Baseline::Group& old, const Baseline::Input& input) const {
        Change change{Fate::not_checked, old.finding, input.path, old.key};
        if (const auto group = groups_.find(input.path); group != groups_.end()) {
            const std::optional<Likeness>& earlier =
                input.likeness ? input.likeness : old.inputs[0].likeness;
            const Likeness& now = triage_.likenesses.at(input.path);
            const bool is_same =
                !old.is_hang && (!earlier || are_alike(*earlier, now, input.likeness.has_value()));
            change.fate = is_same ? Fate::still_there : Fate::changed;
            change.group = group->second;
            return change;
        }
        const auto other =
            std::ranges::lower_bound(triage_.others, input.path, {}, &Triage::Other::input);
        if (other == triage_.others.end() || other->input != input.path) {
            change.outcome = "it cannot be read";
            return change;
        }
        const Outcome& outcome = other->outcome;
        change.outcome = "the program " + printable(describe(outcome));
        if (outcome.kind == Outcome::Kind::timed_out) {
            change.fate = old.is_hang ? Fate::still_there : Fate::changed;
            change.outcome = "the program hangs";
        } else if (!outcome.input_touched) {
            change.outcome += ", and has not read it";
        } else if (outcome.kind == Outcome::Kind::exited) {
            change.fate = Fate::fixed;
        }
        return change;
    }

private:
    const Triage& triage_;
    std::map<fs::path, std::size_t> groups_;
};

}  // namespace

void compare_with_baseline(const Baseline& baseline, CodeGuide& guide, Triage& triage) {
    const Judge judge(triage);
    std::set<std::size_t> known;
    for (const Baseline::Group& old : baseline.groups) {
        std::vector<Change> changes;
        changes.reserve(old.inputs.size());
        for (const Baseline::Input& input : old.inputs) changes.push_back(judge.judge(old, input));
        const Change& change = *std::ranges::max_element(
            changes, {}, [](const Change& each) { return weight_of(each.fate); });
        // Groups that were one bug all along are listed once.
        if (change.fate != Fate::still_there || !change.group || known.insert(*change.group).second)
            triage.changes.push_back(change);
    }
    std::set<std::size_t> listed = known;
    for (Change& change : triage.changes) {
        if (change.fate != Fate::changed) continue;
        change.is_unknown = !change.group || !known.contains(*change.group);
        if (change.group) listed.insert(*change.group);
    }
    for (std::size_t i = 0; i < triage.groups.size(); ++i) {
        if (listed.contains(i)) continue;
        const Triage::Group& group = triage.groups[i];
        triage.changes.push_back({Fate::is_new, verdict_line(guide, group.record),
                                  group.smallest.path, "", i, "", true});
    }
    std::set<fs::path> old_inputs;
    for (const Baseline::Group& old : baseline.groups) {
        for (const Baseline::Input& input : old.inputs) old_inputs.insert(input.path);
    }
    for (const Triage::Other& other : triage.others) {
        if (other.outcome.kind == Outcome::Kind::timed_out && !old_inputs.contains(other.input))
            triage.changes.push_back(
                {Fate::is_new, "hang", other.input, "", {}, "the program hangs", true});
    }
    std::ranges::stable_sort(triage.changes, {}, &Change::fate);
    triage.has_baseline = true;
}

}  // namespace branchfuzz
