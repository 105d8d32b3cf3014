#include "engine/crash/examiner.h"

namespace branchfuzz {

Examiner::Verdict Examiner::examine_crash(ByteView input, const Crash& seen, Duration timeout) {
    // A crash that hangs on a race, or on a real clock, may need more than one try.
    constexpr int kTries = 3;
    for (int i = 0; i < kTries; ++i) {
        const Outcome native = run_natively(input, timeout);
        if (native.kind == Outcome::Kind::crashed) {
            return {true, group_of(input, native.crash, timeout)};
        }
        if (native.kind == Outcome::Kind::timed_out) break;
    }
    return {false, group_of(input, seen, timeout)};
}

CrashGroup Examiner::group_of(ByteView input, const Crash& crash, Duration timeout) {
    constexpr int kTracingSlowdown = 5;
    CrashGrouper grouper(modules_, crash);
    ordered_.run({&input, 1}, timeout * kTracingSlowdown, grouper);
    return grouper.group().value_or(group_without_history(crash));
}

}  // namespace branchfuzz
