#pragma once

#include <map>
#include <set>
#include <vector>

#include "tracer/process/warden/filter.h"
#include "tracer/process/warden/tracee.h"

namespace branchfuzz::warden {

/// Makes one run of the untouched program a call of the function of --function (abi/function.h),
/// with a breakpoint at its start and one where the run is to end.
class NativeFunction {
public:
    explicit NativeFunction(abi::Channel& channel) : channel_(channel) {}

    /// A program stops whenever it maps code, since the function may be in a late library.
    static void add_rules(Filter& filter);

    /// Sets the breakpoints in the code that the tracee's process has by now.
    void note_new_code(Tracee tracee);

    enum class Stop : std::uint8_t {
        not_ours,
        /// It is to be resumed, or stepped, without the signal.
        goes_on,
        steps,
        ends_run,
    };

    /// For a tracee that has stopped with a signal.
    Stop on_signal(Tracee tracee, const siginfo_t& info);

private:
    enum class Purpose : std::uint8_t { function, until, return_address };

    struct Breakpoint {
        Purpose purpose;
        std::uint8_t original;
    };

    void plant(Tracee tracee, std::uint64_t address, Purpose purpose);
    Stop on_breakpoint(Tracee tracee, const user_regs_struct& registers, Breakpoint breakpoint);
    Stop leave_start();
    void pass_input(Tracee tracee);

    abi::Channel& channel_;
    /// A fork has copies of them, so they stay listed.
    std::map<std::uint64_t, Breakpoint> breakpoints_;
    /// By thread, the breakpoint that it is being stepped over.
    std::map<pid_t, std::uint64_t> stepping_;
    /// The threads that have faulted where a breakpoint had been, and where.
    std::set<std::pair<pid_t, std::uint64_t>> passed_;
    /// The thread that has called the function, or 0; and its registers then.
    pid_t caller_ = 0;
    user_regs_struct at_entry_{};
    /// The place of --until is the function's own.
    bool ends_at_start_ = false;
    /// That thread is being stepped through the call that maps the input's memory.
    bool is_mapping_ = false;
    std::vector<int> held_signals_;
};

}  // namespace branchfuzz::warden
