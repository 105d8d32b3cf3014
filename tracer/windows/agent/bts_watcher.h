#pragma once

#include "tracer/windows/agent/bts_device.h"
#include "tracer/windows/agent/run_trace.h"
#include "tracer/windows/agent/watcher.h"

namespace branchfuzz::agent {

/// Has the driver record the target's CPU for the length of each run.
class BtsWatcher final : public Watcher {
public:
    /// `device` has been started with `settings`.
    BtsWatcher(BtsDevice& device, const bts::Settings& settings, RunTrace& trace)
        : device_(device), settings_(settings), trace_(trace) {}

    void begin_run() override;
    void drain() override;
    void end_run() override;
    void on_modules_changed(Process& process) override;
    void forget_target() override;
    void on_exception(Thread& thread) override;

private:
    void restart();

    BtsDevice& device_;
    bts::Settings settings_;
    RunTrace& trace_;
    std::map<DWORD, std::vector<bts::Range>> by_process_;
    std::vector<bts::Range> ranges_;
    bts::Totals totals_;
    int failed_runs_ = 0;
};

}  // namespace branchfuzz::agent
