/// The findings of an earlier build, and what has become of them in this one.
#pragma once

#include "engine/replay/triage.h"

namespace branchfuzz {

struct Baseline {
    struct Input {
        /// It may be gone.
        fs::path path;
        /// That of its own crash, if that is known.
        std::optional<Likeness> likeness{};
    };

    struct Group {
        std::string key;
        /// Its verdict and place, safe to print.
        std::string finding;
        /// Never empty.
        std::vector<Input> inputs;
        bool is_hang = false;
    };

    std::vector<Group> groups;
};

/// `path` is a campaign, or a report of `triage --format json` of up to 256 MiB. Throws an Error if
/// it is neither.
Baseline read_baseline(const fs::path& path);

/// A relative path in the report starts from its `folder`, or else from `folder`. Throws an Error
/// whose text continues a sentence about the file.
Baseline parse_baseline(std::string_view report, const fs::path& folder);

/// Gives `triage`, which has run the baseline's inputs, its changes.
void compare_with_baseline(const Baseline& baseline, CodeGuide& guide, Triage& triage);

}  // namespace branchfuzz
