#pragma once

#include "engine/store/campaign_record.h"
#include "engine/store/crash_record.h"
#include "engine/store/group_index.h"
#include "engine/store/instances.h"
#include "engine/store/plot_data.h"
#include "engine/store/shelf.h"
#include "engine/store/stats.h"

namespace branchfuzz {

/// The shelf of the memory errors that do not crash the untouched program.
constexpr std::string_view kMemoryErrorsFolder = "memory-errors";
/// That of more inputs of the groups, which have other call stacks.
constexpr std::string_view kVariantsFolder = "variants";

/// One instance of a campaign on disk, in AFL++'s layout. docs/formats.md describes it.
class CampaignFolder {
public:
    /// Opens the instance in `root`, creating it or resuming it, and locks it against a second
    /// writer. Throws an Error if it cannot, or if the campaign is from a later version.
    CampaignFolder(const fs::path& root, const InstanceName& name, CampaignRecord record);
    CampaignFolder(const CampaignFolder&) = delete;
    CampaignFolder& operator=(const CampaignFolder&) = delete;
    ~CampaignFolder();

    [[nodiscard]] const fs::path& path() const { return path_; }
    /// Where the campaign had got to before it was opened.
    [[nodiscard]] const StatsTotals& earlier_totals() const { return earlier_totals_; }
    /// The dictionary of the tokens that it has learned. There may be none yet.
    [[nodiscard]] fs::path tokens_path() const { return path_ / "tokens.dict"; }
    /// The inputs whose compares it has solved, if there are any.
    [[nodiscard]] fs::path solved_path() const { return path_ / "solved"; }
    /// The slow mutants that it has yet to run in full, if there are any.
    [[nodiscard]] fs::path postponed_path() const { return path_ / "postponed"; }

    Shelf& queue() { return queue_; }
    Shelf& crashes() { return crashes_; }
    Shelf& hangs() { return hangs_; }
    Shelf& memory_errors() { return memory_errors_; }
    Shelf& variants() { return variants_; }
    Shelf& unconfirmed() { return unconfirmed_; }

    /// Those that the findings were last run on.
    [[nodiscard]] const Builds& builds() const { return record_.builds; }
    /// Of those, and of its command and options.
    [[nodiscard]] std::uint64_t hash_of_target() const;
    /// Replaces the target that an earlier run recorded. For when this one has proved to work.
    void record_target(Builds builds);

    /// Writes the record of the finding that is saved at `finding`. For one thread at a time.
    void write_record(const CrashRecord& record, const ModuleSet& modules, const fs::path& finding);
    /// Under the same rule.
    void write_group_index(const GroupIndex& index) const;

    // For one thread at a time.
    void write_stats(const Stats& stats);
    void add_plot_row(const Stats& stats) { plot_.add(stats); }
    void write_tokens(std::string_view dictionary);
    void write_solved(std::string_view text) const { write(solved_path(), text); }
    void write_postponed(ByteView inputs);

private:
    void recover_totals();
    void recover_builds();
    void write(const fs::path& path, std::string_view text) const;

    fs::path path_;
    CampaignRecord record_;
    InstanceLock lock_;
    Shelf queue_;
    Shelf crashes_;
    Shelf hangs_;
    Shelf memory_errors_;
    Shelf variants_;
    Shelf unconfirmed_;
    StatsTotals earlier_totals_;
    PlotWriter plot_;
};

/// Where a campaign keeps the record of one of its findings, if that has one: for
/// `crashes/id:000007,...` it is `records/crashes-000007.record`.
fs::path record_path_of(const fs::path& finding);

/// Nothing if the finding's record is missing or cannot be read.
std::optional<Verdict> recorded_verdict(const fs::path& finding);

}  // namespace branchfuzz
