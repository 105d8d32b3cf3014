#pragma once

#include <functional>
#include <optional>

#include "engine/store/campaign_record.h"

namespace branchfuzz {

/// The target of a campaign or of a crash record, as it can be run from here.
struct RecordedTarget {
    /// If the campaign has been moved, the paths of what moved with it are the new ones.
    CampaignRecord record;
    /// The file that it was read from.
    fs::path file;
    /// This user recorded it on this machine. If not, it grants no rights.
    bool is_own = false;
};

/// That of the crash record at `path`, or else of the campaign that `path` is in. A finding there
/// has the options of its own record, and the campaign's program. Throws an Error if that cannot be
/// read.
std::optional<RecordedTarget> find_recorded_target(const fs::path& path);

/// `word` with `change` applied to each piece that may be a path: those between `=` and `:`.
std::string with_paths_changed(const std::string& word,
                               const std::function<std::string(const std::string&)>& change);

}  // namespace branchfuzz
