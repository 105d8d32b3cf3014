#pragma once

#include <deque>
#include <set>

#include "engine/cause/cause.h"
#include "engine/crash/examiner.h"
#include "engine/crash/likeness.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

constexpr int kTriageFormat = 1;

/// What has become of a group since a baseline.
enum class Fate : std::uint8_t { fixed, still_there, changed, is_new, not_checked };

struct Triage {
    struct Group {
        /// 0 if the input controls nothing that is known, and more for what is worse.
        [[nodiscard]] int rank() const { return cause.cause ? cause.cause->rank() : 0; }

        CrashGroup group;
        /// In order of name.
        std::vector<fs::path> inputs;
        InputFile smallest;
        /// These three are of the smallest input. The record has no trace.
        CrashRecord record;
        Location failed_check{};
        CauseSearch cause{};
    };

    /// An input that crashed neither the untouched program, nor under a schedule of its own.
    struct Other {
        fs::path input;
        Outcome outcome;
    };

    /// A group of the baseline, or one that is new.
    struct Change {
        Fate fate = Fate::fixed;
        /// Its verdict and place, safe to print; and the input that shows its fate.
        std::string finding;
        fs::path input;
        std::string old_key{};
        /// The position of the group that the input is in now; or else what has become of it.
        std::optional<std::size_t> group{};
        std::string outcome{};
        /// The baseline has no such failure.
        bool is_unknown = false;
    };

    /// Still there if any of the baseline's groups has stayed this one.
    [[nodiscard]] Fate fate_of(const Group& group) const;

    /// First those in which the input controls what is worst, and then the largest.
    std::vector<Group> groups;
    /// In order of name.
    std::vector<Other> others;
    /// Of each input that crashes.
    std::map<fs::path, Likeness> likenesses;
    /// The program opened or read an input.
    bool input_touched = false;
    bool has_baseline = false;
    std::vector<Change> changes;
};

/// The inputs of one target. Each examiner gets a thread, on the core of the same index.
struct TriageJob {
    std::vector<InputFile> files;
    std::deque<Examiner> examiners{};
    std::vector<int> cores{};
    Duration timeout{};
    /// The files that are known as hangs, and the limit that they have run past.
    std::set<fs::path> hangs{};
    Duration hang_timeout{};
    /// Thread-safe.
    std::function<CauseSearch(const CauseRequest&, CodeGuide&)> search_cause{};
};

/// Sorts the inputs of all jobs into crash groups. Their examiners must share a set of modules.
Triage triage(std::deque<TriageJob>& jobs);

}  // namespace branchfuzz
