#include "engine/fuzz/investigator.h"

#include <bit>
#include <thread>
#include <utility>

#include "engine/crash/input_sequence.h"
#include "engine/crash/likeness.h"
#include "engine/crash/portable_record.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

bool adds_edge(CoverageMap& map, const Profile& profile) {
    return map.add(profile) == Novelty::new_edge;
}

/// What did not confirm is tried again, less and less often.
bool is_retry_due(std::uint64_t sightings, Schedule schedule) {
    // Most races never do, and each try takes more runs.
    if (schedule != kUsualSchedule) return std::has_single_bit(sightings);
    return sightings <= 8 || std::has_single_bit(sightings) || sightings % 64 == 0;
}

/// A crash in a library may be another bug next time, for all that its signature can tell.
bool may_be_another_bug(CodeGuide& guide, const Crash& crash, bool new_path) {
    return new_path && !has_exact_signature(guide, crash);
}

bool ends_soon() {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return interrupt_requested();
}

}  // namespace

Investigator::Investigator(Examiner examiner, const CampaignOptions& options, Progress& progress,
                           Findings& findings)
    : examiner_(std::move(examiner)), options_(options), progress_(progress), findings_(findings) {}

bool Investigator::Signature::has_new_callers(const Crash& crash) {
    // Some return addresses on a stack are stale, so there are more of these than of call stacks.
    constexpr std::size_t kMostTried = 32;
    return callers.size() < kMostTried &&
           callers.emplace(crash.callers.begin(), crash.callers.end()).second;
}

bool Investigator::investigate(ByteView input, const OriginalRun& run, const Profile& profile,
                               const Provenance& origin) {
    const Outcome& outcome = run.outcome;
    switch (outcome.kind) {
        case Outcome::Kind::crashed: return on_crash(input, run, profile, origin);
        case Outcome::Kind::timed_out: return on_timeout(input, run.counts, profile, origin);
        case Outcome::Kind::refused: return on_refusal(input, outcome, profile, origin);
        case Outcome::Kind::killed_server: {
            // Slurm and systemd send SIGTERM to every process of a job at once.
            if (ends_soon()) break;
            const bool first = !std::exchange(server_was_killed_, true);
            if (adds_edge(findings_.crash_coverage, profile) || first) {
                findings_.save_unconfirmed(input, "killed-server", content_key(input), origin);
            }
            break;
        }
        case Outcome::Kind::exited: break;
    }
    return false;
}

bool Investigator::on_crash(ByteView input, const OriginalRun& run, const Profile& profile,
                            const Provenance& origin) {
    const Crash& crash = run.outcome.crash;
    if (!run.outcome.has_exited()) ++progress_.crashing_runs;
    Signature& known = signature_of(crash);
    // Its path is not noted, so it still counts as new when there is time again.
    if ((known.confirmed || known.sightings != 0) && origin.seed_name.empty() && is_short_of_time())
        return false;
    const bool new_path = adds_edge(findings_.crash_coverage, profile);
    // A variant is not worth much of the campaign's time, and a recursion takes long to trace.
    const bool has_new_callers =
        !crash.stack_overflow &&
        examining_time_ < std::chrono::seconds(1) + progress_.elapsed() / 8 &&
        known.has_new_callers(crash);
    const bool may_be_new =
        known.confirmed ? has_new_callers || may_be_another_bug(examiner_.guide(), crash, new_path)
                        : is_retry_due(++known.sightings, origin.schedule) || new_path;
    // A seed that goes on after a memory error is run many times.
    if (!may_be_new && (origin.seed_name.empty() || run.outcome.has_exited())) return false;
    const Duration start = progress_.elapsed();
    const std::optional<Bytes> sequence = with_earlier_inputs(input, run);
    const bool confirmed =
        sequence ? examine_crash(*sequence, nullptr, origin) : examine_crash(input, &run, origin);
    examining_time_ += progress_.elapsed() - start;
    known.confirmed = known.confirmed || confirmed;
    return confirmed;
}

/// Whether a crash that looks like an earlier one has to wait. Each examination repeats the
/// program's start-up several times.
bool Investigator::is_short_of_time() const {
    return progress_.starts_are_costly && examining_time_ > progress_.elapsed() / 8;
}

/// Nothing unless the input crashes only after others that a persistent process had been given.
std::optional<Bytes> Investigator::with_earlier_inputs(ByteView input, const OriginalRun& run) {
    const std::vector<Bytes> earlier = run.tracer.earlier_inputs();
    const auto crashes = [&](ByteView tried) {
        return examiner_.run_natively(tried, options_.timeout * 5).kind == Outcome::Kind::crashed;
    };
    if (earlier.empty() || run.outcome.is_memory_error() || crashes(input)) return std::nullopt;
    return find_crashing_sequence(earlier, input, crashes);
}

bool Investigator::on_timeout(ByteView input, const EdgeCounts& counts, const Profile& profile,
                              const Provenance& origin) {
    ++progress_.timeouts;
    const bool new_path = adds_edge(findings_.timeout_coverage, profile);
    if (origin.seed_name.empty() && is_explained(profile)) return false;
    // A run that was only slow does not speak for the others on its path, but those can wait.
    // So can all, if the untouched program is slow to start, or hangs have had their share of time.
    const bool has_time = hang_time_ < options_.timeout + (progress_.elapsed() / 32);
    if (origin.seed_name.empty() && (!new_path || progress_.starts_are_costly || !has_time)) {
        findings_.slow_inputs.postpone({{input.begin(), input.end()}, origin, profile}, counts);
        return false;
    }
    const Duration start = progress_.elapsed();
    const bool hangs = examine_hang(input, new_path, origin);
    hang_time_ += progress_.elapsed() - start;
    if (!hangs) return false;
    findings_.hang_coverage.add(profile);
    findings_.slow_inputs.note_hang(counts);
    return true;
}

/// Whether saved hangs have taken all of its edges.
bool Investigator::is_explained(const Profile& profile) const {
    return progress_.last_hang != 0 && findings_.hang_coverage.judge(profile) != Novelty::new_edge;
}

void Investigator::finish_timeout(ByteView input, const Profile& profile,
                                  const Provenance& origin) {
    if (!is_explained(profile) && examine_hang(input, false, progress_.stamp(origin)))
        findings_.hang_coverage.add(profile);
}

bool Investigator::confirm_again(ByteView input, const Provenance& origin) {
    Examination found = examine(input, nullptr, origin.schedule);
    return keep(found, origin);
}

bool Investigator::is_still(const Examination& found, const fs::path& saved) {
    throw_if_interrupted();
    if (!found.record.crashed()) return false;
    const std::optional<Likeness> earlier = recorded_likeness(record_path_of(saved));
    return !earlier || are_alike(*earlier, likeness_of(examiner_.guide(), found.record));
}

void Investigator::regroup(ByteView input, const fs::path& saved, bool is_new_build) {
    const Examination found = examine(input, nullptr, schedule_of(saved));
    if (is_still(found, saved))
        findings_.regroup(saved, found, examiner_.guide().modules(), is_new_build);
}

bool Investigator::recheck(ByteView input, const fs::path& saved, const Provenance& origin) {
    Examination found = examine(input, nullptr, origin.schedule);
    const Outcome& outcome = found.record.outcome;
    if (is_still(found, saved)) {
        findings_.regroup(saved, found, examiner_.guide().modules(), true);
    } else if (outcome.kind != Outcome::Kind::exited) {
        findings_.close(saved, IndexedFinding::State::changed);
    } else if (outcome.input_touched) {
        findings_.close(saved, IndexedFinding::State::fixed);
    }
    return keep(found, origin);
}

/// Returns whether it crashes or hangs.
bool Investigator::keep(Examination& found, const Provenance& origin) {
    const CrashRecord& record = found.record;
    const bool hangs = record.outcome.kind == Outcome::Kind::timed_out;
    if (hangs && record.native) findings_.save_hang(record.input, origin);
    return hangs || (record.crashed() && (save(found, origin) || record.needs_schedule()));
}

void Investigator::on_deadlock(ByteView input, const Provenance& origin) {
    ++progress_.timeouts;
    if (!examine_hang(input, true, origin))
        findings_.save_unconfirmed(input, "needs-schedule", content_key(input), origin);
}

bool Investigator::on_refusal(ByteView input, const Outcome& outcome, const Profile& profile,
                              const Provenance& origin) {
    if (++progress_.refused_runs == 1) warn(outcome.refusal);
    if (!adds_edge(findings_.crash_coverage, profile)) return false;
    // A wild jump into the middle of an instruction is a likely cause, and may be a real bug.
    const Outcome native = examiner_.run_natively(input, options_.timeout);
    if (native.kind == Outcome::Kind::crashed)
        return on_native_crash(input, native.crash, true, origin);
    findings_.save_unconfirmed(input, "not-traceable", content_key(input), origin);
    return false;
}

/// The traced run had ended otherwise. A crash that takes long to reach takes far longer to trace.
bool Investigator::on_native_crash(ByteView input, const Crash& crash, bool new_path,
                                   const Provenance& origin) {
    Signature& known = signature_of(crash);
    if (known.confirmed && !may_be_another_bug(examiner_.guide(), crash, new_path) &&
        origin.seed_name.empty())
        return true;
    const bool confirmed = examine_crash(input, nullptr, origin);
    known.confirmed = known.confirmed || confirmed;
    return confirmed;
}

Investigator::Signature& Investigator::signature_of(const Crash& crash) {
    return signatures_[quick_signature(examiner_.guide().modules(), crash)];
}

bool Investigator::examine_crash(ByteView input, const OriginalRun* run, const Provenance& origin) {
    Examination crash;
    try {
        crash = examine(input, run, origin.schedule);
    } catch (const DiskFull& error) {
        // A long trace is kept in TMPDIR. The crash is examined again when it is next due.
        if (!std::exchange(has_lacked_room_, true)) warn(error.what());
        findings_.save_unconfirmed(input, "not-examined", content_key(input), origin);
        return false;
    } catch (...) {
        findings_.save_unconfirmed(input, "not-examined", content_key(input), origin);
        throw;
    }
    if (!crash.record.crashed()) {
        findings_.save_unconfirmed(input, "crashed-once", content_key(input), origin);
        return false;
    }
    return save(crash, origin);
}

/// Returns whether it is confirmed.
bool Investigator::save(Examination& crash, const Provenance& origin) {
    const std::optional<fs::path> saved = findings_.save_crash(crash, origin);
    if (crash.is_confirmed() && options_.stop_on_crash) {
        findings_.name_stopper(crash);
        progress_.stop();
    }
    // If the campaign's end has cut its trace short, a resume writes the record.
    if (saved && (crash.has_history || !crash.is_confirmed() || !interrupt_requested()))
        record_crash(crash.record, *saved);
    return crash.is_confirmed() || crash.is_repeated_error();
}

void Investigator::record_again(ByteView input, const fs::path& saved) {
    Examination crash = examine(input, nullptr, schedule_of(saved));
    throw_if_interrupted();
    if (crash.is_confirmed() || crash.is_repeated_error() ||
        (crash.record.crashed() && crash.record.needs_schedule()))
        record_crash(crash.record, saved);
}

Examination Investigator::examine(ByteView input, const OriginalRun* run, Schedule schedule) {
    Examiner::Request request{.input = input,
                              .timeout = patience(),
                              .settles_for_confirmation = true,
                              .original = run,
                              .schedule = schedule};
    if (schedule != kUsualSchedule) request.tries = Examiner::kReproductionRuns;
    return examiner_.examine(request);
}

Duration Investigator::patience() const {
    return std::max<Duration>(options_.timeout * 2, std::chrono::seconds(1));
}

void Investigator::record_crash(CrashRecord& record, const fs::path& saved) {
    identify_files(record);
    make_portable(examiner_.guide(), record);
    try {
        examiner_.count_reproductions(record, patience());
    } catch (const Interrupted&) {
        findings_.save_record(record, saved);
        throw;
    }
    findings_.save_record(record, saved);
}

/// A hang is an input on which the untouched program runs past the timeout as given, not as
/// calibrated.
bool Investigator::examine_hang(ByteView input, bool new_path, const Provenance& origin) {
    const Outcome native = examiner_.run_natively(input, options_.timeout);
    if (native.kind == Outcome::Kind::crashed)
        return on_native_crash(input, native.crash, new_path, origin);
    if (native.kind != Outcome::Kind::timed_out) return false;
    findings_.save_hang(input, origin);
    return true;
}

}  // namespace branchfuzz
