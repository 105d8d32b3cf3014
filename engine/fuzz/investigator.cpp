#include "engine/fuzz/investigator.h"

#include <utility>

#include "tracer/base/log.h"

namespace branchfuzz {

Investigator::Investigator(WorkerTracers& tracers, const ModuleSet& modules,
                           const CampaignOptions& options, Progress& progress, Findings& findings)
    : examiner_(*tracers.native, *tracers.ordered, modules),
      modules_(modules),
      options_(options),
      progress_(progress),
      findings_(findings) {}

bool Investigator::investigate(ByteView input, const Outcome& outcome, const Profile& profile,
                               const Provenance& origin) {
    const bool is_seed = !origin.seed_name.empty();
    const auto adds_edge = [&](CoverageMap& map) { return map.add(profile) == Novelty::new_edge; };
    switch (outcome.kind) {
        case Outcome::Kind::crashed: {
            ++progress_.crashing_runs;
            const Crash& crash = outcome.crash;
            const auto [known, is_new] =
                settled_signatures_.emplace(quick_signature(modules_, crash), false);
            const bool new_path = adds_edge(findings_.crash_coverage);
            if (!is_new && !is_seed && (known->second || !new_path)) return false;
            const bool confirmed = examine_crash(input, crash, origin);
            // A crash in a library may be another bug next time, for all that its signature can
            // tell.
            known->second = confirmed && (crash.stack_overflow || !needs_history(crash));
            return confirmed;
        }
        case Outcome::Kind::timed_out: {
            // The first may have left no trace at all.
            const bool first = ++progress_.timeouts == 1;
            return (adds_edge(findings_.hang_coverage) || first || is_seed) &&
                   examine_hang(input, origin);
        }
        case Outcome::Kind::killed_server:
            if (const bool first = !std::exchange(server_was_killed_, true);
                adds_edge(findings_.crash_coverage) || first) {
                findings_.save_unconfirmed(input, "killed-server", content_key(input), origin);
            }
            break;
        case Outcome::Kind::refused:
            if (++progress_.refused_runs == 1) warn(outcome.refusal);
            // A wild jump into the middle of an instruction is a likely cause, and may be a real
            // bug.
            if (!adds_edge(findings_.crash_coverage)) break;
            if (const Outcome native = examiner_.run_natively(input, options_.timeout);
                native.kind == Outcome::Kind::crashed) {
                return examine_crash(input, native.crash, origin);
            }
            findings_.save_unconfirmed(input, "not-traceable", content_key(input), origin);
            break;
        case Outcome::Kind::exited: break;
    }
    return false;
}

bool Investigator::examine_crash(ByteView input, const Crash& crash, const Provenance& origin) {
    const Duration patience = std::max<Duration>(options_.timeout * 2, std::chrono::seconds(1));
    try {
        const Examiner::Verdict verdict = examiner_.examine_crash(input, crash, patience);
        findings_.save_crash(input, verdict, origin);
        if (verdict.confirmed && options_.stop_on_crash) progress_.stop();
        return verdict.confirmed;
    } catch (...) {
        findings_.save_unconfirmed(input, "not-examined", content_key(input), origin);
        throw;
    }
}

/// A hang is an input on which the untouched program runs past the timeout as given, not as
/// calibrated.
bool Investigator::examine_hang(ByteView input, const Provenance& origin) {
    const Outcome native = examiner_.run_natively(input, options_.timeout);
    if (native.kind == Outcome::Kind::crashed) return examine_crash(input, native.crash, origin);
    if (native.kind != Outcome::Kind::timed_out) return false;
    findings_.save_hang(input, origin);
    return true;
}

}  // namespace branchfuzz
