#include "tests/hardware/twin_core.h"

#include "tracer/image/code_walk.h"

namespace branchfuzz::testing {

void TwinCore::start_up(TargetSpec spec, bool forks, const std::function<void()>& drain) {
    if (!spec.repeatable) first_base_ += (abi::now() % (1 << 20)) << 12;
    spec.modules = {"*"};
    spec.mode = forks ? Mode::fork : Mode::exec;
    spec.stdout_file = spec.stderr_file = "";
    twin_ = make_local_tracer(LocalSource::soft_pt, spec, modules_);
    forks_ = forks;
    if (!forks) return;
    starting_ = true;
    run({}, std::chrono::seconds(10), drain);
    starting_ = false;
    held_ = unit_.task;
    mapped_in_start_up_ = mapped_;
}

void TwinCore::run(ByteView input, Duration timeout, const std::function<void()>& drain) {
    unit_.drain = drain;
    unit_.begin_run(!starting_);
    // The event itself has gone to the first program, whose execve has cleared `enable_on_exec`.
    unit_.is_off = !forks_ && !is_anchored_ && unit_.runs() > 2;
    tasks_.clear();
    switches_ = 0;
    mapped_ = mapped_in_start_up_;
    twin_->run({&input, 1}, timeout, *this);
}

void TwinCore::on_event(const Event& event) {
    if (event.kind == Event::Kind::thread) ++switches_;
    // The twin's start-up comes with a run, which starts as another thread.
    if (starting_ && switches_ > 1) return;
    if (event.kind == Event::Kind::entered) {
        const bool returns = unit_.pc() == TraceUnit::kUnseenCode;
        if (!returns) enter_kernel(event.resumes);
        pc_ = event.location;
        unit_.come_to(address_of(pc_), returns ? TraceUnit::kUnseenCode : TraceUnit::kKernel);
    } else if (event.kind == Event::Kind::thread) {
        enter_kernel(false);
        unit_.leave_core();
        const std::uint32_t id = next_id_++;
        const bool is_first = tasks_.empty();
        const auto [entry, is_new] =
            tasks_.try_emplace(event.number, Task{is_first ? id : unit_.task.pid, id});
        if (is_first && (starting_ || !forks_)) {
            rings_.record_exec(entry->second);
        } else if (is_new) {
            rings_.record_fork(entry->second, is_first ? held_ : unit_.task);
        }
        unit_.task = entry->second;
    }
}

void TwinCore::on_branches(std::span<const Branch> branches) {
    if (starting_ && switches_ > 1) return;
    for (const Branch& branch : branches) {
        unit_.branch(branch.kind, address_of(branch.from), address_of(branch.to), branch.length);
        pc_ = branch.to;
    }
}

bool TwinCore::on_run_end(std::size_t /*index*/, const Outcome& outcome,
                          const EdgeCounts& /*counts*/) {
    enter_kernel(starting_ || outcome.kind != Outcome::Kind::exited);
    unit_.end_run();
    return true;
}

void TwinCore::enter_kernel(bool is_interrupt) {
    std::optional<std::uint64_t> call;
    if (!is_interrupt && !pc_.is_outside()) {
        const FlowStop stop = next_stop(modules_.at(pc_.module).image, pc_.offset, CpuMode::bits64);
        if (stop.kind == FlowStop::Kind::far) call = address_of(pc_.with_offset(stop.at));
    }
    pc_ = {};
    unit_.enter_kernel(call);
}

std::uint64_t TwinCore::address_of(Location location) {
    if (location.is_outside()) return TraceUnit::kUnseenCode;
    const std::uint64_t base = first_base_ + (static_cast<std::uint64_t>(location.module) << 28);
    if (mapped_.insert(location.module).second) {
        const Module& module = modules_.at(location.module);
        for (const CodeImage::Segment& segment : module.image.segments()) {
            const std::uint64_t in_page = segment.offset % abi::kPageSize;
            rings_.record_mapping(unit_.task, base + segment.offset - in_page,
                                  segment.code.size() + in_page, segment.file_offset - in_page,
                                  module.path, overlay_);
        }
    }
    return base + location.offset;
}

}  // namespace branchfuzz::testing
