#include "tracer/runtime/main/run_supervisor.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/process/exit.h"

namespace branchfuzz::runtime {

RunSupervisor::RunSupervisor(const Parts& parts)
    : parts_(parts), shared_(SharedArea::of(parts.channel)) {
    // Then nothing would come of a helper's use, and to look for it slows each of its calls.
    if (!is_starting_up() && channel().control.run.input_touched &&
        schedule() == abi::kUsualSchedule)
        greatest_use_ = Feed::Use::opens;
}

abi::Schedule RunSupervisor::schedule() const {
    const abi::Control& control = channel().control;
    return control.schedules[control.batch.position % abi::kLargestBatch];
}

std::optional<long> RunSupervisor::before_call(Call& call) {
    if (feed().ends_run(call) && !begin_next_input(call.kernel)) return end_process(call.kernel, 0);
    if (is_starting_up() && channel().settings.reuse != abi::Reuse::none) {
        if (start_up_use_by(call) != Feed::Use::none) end_start_up(call.kernel);
    } else if (greatest_use_ < enough_) {
        if (const Feed::Use use = feed().use_by(call); use > greatest_use_)
            note_use(call.kernel, call.thread, use);
    }
    return feed().answer(call);
}

Feed::Use RunSupervisor::start_up_use_by(const Call& call) {
    const Feed::Use use = feed().use_by(call);
    // A launcher opens it for the program.
    const bool is_shared = (use == Feed::Use::opens && is_launcher()) ||
                           (use == Feed::Use::examines && parts_.only_checks_input);
    return is_shared ? Feed::Use::none : use;
}

/// In a process that is not to become the server.
void RunSupervisor::end_start_up(Kernel& kernel) {
    const ProcessRecord* const own =
        kernel.run().processes.find(static_cast<pid_t>(sys(SYS_getpid)));
    start_again_before(kernel, own != nullptr ? own->milestone : 0);
}

bool RunSupervisor::reach(Waypoint point, Kernel& kernel, Thread& thread) {
    const abi::FunctionSettings& function = channel().settings.function;
    Feed::Passage passage = feed().passage_at(point, thread);
    if (passage == Feed::Passage::takes_input) {
        if (is_starting_up()) end_start_up(kernel);
        feed().prepare_passage(kernel, thread);
        feed().pass_input(thread);
        if (function.has_data()) note_use(kernel, thread, Feed::Use::reads);
        if (function.only_reaches) passage = Feed::Passage::ends_run;
    }
    if (passage != Feed::Passage::ends_run) return true;
    kernel.cpu().trace_interrupt(thread);
    channel().control.run.has_ended_function = true;
    if (const ProcessTable& all = kernel.run().processes;
        all.has_others() && all.first_id() != sys(SYS_getpid))
        sys(SYS_kill, all.first_id(), SIGKILL);
    end_process(kernel, 0);
    return false;
}

void RunSupervisor::note_use(Kernel& kernel, Thread& thread, Feed::Use use) {
    abi::Control& control = channel().control;
    if (std::exchange(greatest_use_, use) == Feed::Use::none)
        kernel.scheduler().follow(schedule(), thread);
    if (use >= Feed::Use::opens) control.run.input_touched = true;
    if (use == Feed::Use::reads && parts_.program != nullptr) parts_.program->has_read_input = true;
}

bool RunSupervisor::after_call(Call& call, long result) {
    if (is_starting_up()) shared_.start_up.output().record(call, result);
    return false;
}

bool RunSupervisor::skip_time(Kernel& kernel, std::int64_t time) {
    abi::Control& control = channel().control;
    if (is_starting_up()) {
        constexpr std::int64_t kLongest = 3600 * abi::kSecond;
        if (time > kLongest - control.run.skipped) give_up_start_up(kernel);
        control.run.skipped += time;
        return true;
    }
    const std::int64_t left = std::max<std::int64_t>(control.timeout - control.run.skipped, 0);
    control.run.skipped += std::min(time, left);
    return time < left;
}

}  // namespace branchfuzz::runtime
