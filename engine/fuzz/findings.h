#pragma once

#include <mutex>
#include <set>
#include <string>

#include "engine/crash/examiner.h"
#include "engine/feedback/coverage_map.h"
#include "engine/fuzz/progress.h"
#include "engine/fuzz/slow_inputs.h"
#include "engine/status/campaign_status.h"
#include "engine/store/campaign_folder.h"

namespace branchfuzz {

/// Saves a campaign's crashes, hangs and memory errors, each once. On a full disk it waits.
/// Thread-safe.
class Findings {
public:
    Findings(CampaignFolder& folder, const ModuleSet& modules, Progress& progress);

    /// Returns where the input is saved, if it is the first of its group, or one of the first ten
    /// others whose call stacks are new.
    std::optional<fs::path> save_crash(const Examination& crash, const Provenance& origin);
    /// Says which finding stops the campaign, once.
    void name_stopper(const Examination& crash);
    /// Whether groups.json has the finding at `path`.
    [[nodiscard]] bool is_indexed(const fs::path& path);
    /// The finding at `path` is this crash, whose locations are in `modules`.
    void regroup(const fs::path& path, const Examination& crash, const ModuleSet& modules,
                 bool is_new_build);
    /// Or else it is fixed, or changed.
    void close(const fs::path& path, IndexedFinding::State state);
    /// Writes the record of the crash that was saved at `input`.
    void save_record(const CrashRecord& record, const fs::path& input);
    void save_hang(ByteView input, const Provenance& origin);
    /// Keeps an input apart, with the reason `why` in its name. One is kept for each `key`.
    void save_unconfirmed(ByteView input, std::string_view why, const std::string& key,
                          const Provenance& origin);

    /// All in `crashes/` and `memory-errors/`. One whose record is missing or torn has no verdict.
    [[nodiscard]] std::vector<SavedCrash> crashes();
    /// Whether this process has seen a crash confirmed, new or not.
    [[nodiscard]] bool crash_confirmed() const { return crash_confirmed_; }

    /// What runs have covered that crashed, that timed out, and that were saved as hangs.
    CoverageMap crash_coverage;
    CoverageMap timeout_coverage;
    CoverageMap hang_coverage;
    /// And those that were found to hang only under a seeded schedule.
    CoverageMap deadlock_coverage;
    SlowInputs slow_inputs;

private:
    std::optional<fs::path> save(Shelf& shelf, ByteView input, const std::string& notes,
                                 const std::string& key);

    std::optional<fs::path> save_variant(const Examination& crash, const std::string& notes);
    void index(const fs::path& path, const std::function<void(IndexedFinding&)>& change);
    [[nodiscard]] Shelf& shelf_of(const Examination& crash);

    CampaignFolder& folder_;
    const ModuleSet& modules_;
    Progress& progress_;
    std::atomic<bool> crash_confirmed_{false};
    std::mutex mutex_;
    std::set<std::pair<const Shelf*, std::string>> saved_;
    std::vector<SavedCrash> crashes_;
    bool has_named_stopper_ = false;
    GroupIndex index_;
    /// By a group's key, the call stack of its first input, and those of its variants.
    std::map<std::string, std::string> first_stacks_;
    std::map<std::string, std::set<std::string>> variant_stacks_;
    /// The `content_key` of each input that earlier runs have saved with a group.
    std::set<std::string> earlier_contents_;
};

/// Sixteen hexadecimal digits that stand for the bytes.
std::string content_key(ByteView bytes);

}  // namespace branchfuzz
