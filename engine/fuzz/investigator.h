#pragma once

#include <cstdint>
#include <unordered_map>

#include "engine/fuzz/findings.h"

namespace branchfuzz {

/// One worker's handling of runs that did not simply exit. A bug is hit thousands of times, so it
/// first decides cheaply whether a run may be something new, and only then runs it natively.
class Investigator {
public:
    Investigator(Examiner examiner, const CampaignOptions& options, Progress& progress,
                 Findings& findings);

    /// Returns whether the untouched program crashes or hangs too, if that was looked into. A seed
    /// always is.
    bool investigate(ByteView input, const OriginalRun& run, const Profile& profile,
                     const Provenance& origin);
    /// Examines a crash that is saved at `saved`, and writes its record if it still crashes.
    void record_again(ByteView input, const fs::path& saved);
    /// Runs an input on the untouched program, and saves what that finds. Returns whether it
    /// crashes or hangs, there or under the schedule of `origin`.
    bool confirm_again(ByteView input, const Provenance& origin);
    /// The same in a new build, for the crash or memory error at `saved`. That gets its group in
    /// this build, or is marked as fixed or changed.
    bool recheck(ByteView input, const fs::path& saved, const Provenance& origin);
    /// Only gives it its group, if it is still that crash.
    void regroup(ByteView input, const fs::path& saved, bool is_new_build);
    /// Looks into a run that timed out earlier, unless it has been explained since.
    void finish_timeout(ByteView input, const Profile& profile, const Provenance& origin);
    /// Saves an input that exits under the usual schedule, and hangs under that of `origin`.
    void on_deadlock(ByteView input, const Provenance& origin);

private:
    struct Signature {
        /// Whether the crash has come by calls that may give a variant. Only the first few do.
        bool has_new_callers(const Crash& crash);

        std::uint64_t sightings = 0;
        bool confirmed = false;
        std::set<std::set<Location>> callers;
    };

    bool on_crash(ByteView input, const OriginalRun& run, const Profile& profile,
                  const Provenance& origin);
    [[nodiscard]] bool is_short_of_time() const;
    std::optional<Bytes> with_earlier_inputs(ByteView input, const OriginalRun& run);
    bool on_timeout(ByteView input, const EdgeCounts& counts, const Profile& profile,
                    const Provenance& origin);
    [[nodiscard]] bool is_explained(const Profile& profile) const;
    bool on_refusal(ByteView input, const Outcome& outcome, const Profile& profile,
                    const Provenance& origin);
    bool on_native_crash(ByteView input, const Crash& crash, bool new_path,
                         const Provenance& origin);
    Signature& signature_of(const Crash& crash);
    /// `run` is null if only the untouched program has crashed.
    bool examine_crash(ByteView input, const OriginalRun* run, const Provenance& origin);
    bool is_still(const Examination& found, const fs::path& saved);
    bool keep(Examination& found, const Provenance& origin);
    bool save(Examination& crash, const Provenance& origin);
    Examination examine(ByteView input, const OriginalRun* run, Schedule schedule);
    [[nodiscard]] Duration patience() const;
    void record_crash(CrashRecord& record, const fs::path& saved);
    bool examine_hang(ByteView input, bool new_path, const Provenance& origin);

    Examiner examiner_;

    const CampaignOptions& options_;
    Progress& progress_;
    Findings& findings_;
    std::unordered_map<std::uint64_t, Signature> signatures_;
    /// What crashes have taken, and timeouts that did not wait.
    Duration examining_time_{};
    Duration hang_time_{};
    bool server_was_killed_ = false;
    bool has_lacked_room_ = false;
};

}  // namespace branchfuzz
