#pragma once

#include "engine/store/campaign_record.h"
#include "engine/store/crash_record.h"
#include "engine/store/shelf.h"
#include "engine/store/stats.h"

namespace branchfuzz {

/// One instance of a campaign on disk, in AFL++'s layout. docs/formats.md describes it.
class CampaignFolder {
public:
    /// Opens `root`/default, creating it or resuming it, and locks it against a second writer.
    /// Throws an Error if it cannot, or if the campaign is from a later version.
    CampaignFolder(const fs::path& root, CampaignRecord record);

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// Where earlier sessions had got to.
    [[nodiscard]] const StatsTotals& earlier_totals() const { return earlier_totals_; }

    Shelf& queue() { return queue_; }
    Shelf& crashes() { return crashes_; }
    Shelf& hangs() { return hangs_; }
    Shelf& unconfirmed() { return unconfirmed_; }

    /// Replaces the target that an earlier run recorded. For when this one has proved to work.
    void record_target();

    /// Writes the record of the finding that is saved at `finding`. For one thread at a time.
    void write_record(const CrashRecord& record, const ModuleSet& modules, const fs::path& finding);

    /// Replaces fuzzer_stats and adds a row to plot_data. For one thread at a time.
    void write_stats(const Stats& stats);

private:
    void write(std::string_view name, std::string_view text);

    fs::path path_;
    CampaignRecord record_;
    Descriptor lock_;
    Shelf queue_;
    Shelf crashes_;
    Shelf hangs_;
    Shelf unconfirmed_;
    StatsTotals earlier_totals_;
    Descriptor plot_;
};

/// Where a campaign keeps the record of one of its findings, if that has one: for
/// `crashes/id:000007,...` it is `records/crashes-000007.record`.
fs::path record_path_of(const fs::path& finding);

}  // namespace branchfuzz
