/// Campaigns on a target that is a function, for what no real program does on demand.
#pragma once

#include <gmock/gmock.h>

#include <thread>

#include "engine/fuzz/campaign.h"
#include "tests/support/process.h"

namespace branchfuzz::testing {

struct MadeRun {
    Outcome outcome{};
    /// Each is below MadeTracer::kEdges.
    std::vector<std::uint32_t> edges{};
    std::vector<std::uint32_t> start_up_edges{};
};

using MadeProgram = std::function<MadeRun(std::string_view input, Schedule)>;

class MadeTracer final : public Tracer {
public:
    static constexpr std::uint32_t kEdges = 1024;

    explicit MadeTracer(MadeProgram program, Mode mode = Mode::fork)
        : program_(std::move(program)), mode_(mode) {
        for (std::uint32_t i = 0; i < kEdges; ++i) edges_.push_back({.to = {.offset = i}});
    }

    void start() override {}
    [[nodiscard]] Description describe() const override {
        return {.kind = TracerKind::soft_pt, .mode = mode_, .gives_order = true};
    }
    void run_batch(const Batch& batch, TraceSink& sink) override {
        for (std::size_t i = 0; i < batch.inputs.size(); ++i) {
            MadeRun made = program_(as_text(batch.inputs[i]),
                                    batch.schedules.empty() ? kUsualSchedule : batch.schedules[i]);
            made.outcome.input_touched = true;
            std::vector<std::uint32_t> counts(kEdges);
            for (const std::uint32_t edge : made.edges) ++counts.at(edge);
            if (!sink.wants().has_start_up()) made.start_up_edges.clear();
            for (const std::uint32_t edge : made.start_up_edges) ++counts.at(edge);
            if (!sink.on_run_end(i, made.outcome, {edges_, counts})) break;
        }
    }
    void give_up_snapshots(const std::string& /*reason*/) override { mode_ = Mode::fork; }
    [[nodiscard]] std::vector<std::string> modules_seen() const override { return {}; }

private:
    MadeProgram program_;
    Mode mode_;
    std::vector<Edge> edges_;
};

class MadeTarget : public ::testing::Test {
protected:
    MadeTarget() {
        options_.seeds = list_inputs(folder_.write("seed", "a seed of some length"));
        options_.may_show_screen = false;
        options_.find_module_problem = [](const Words&) { return std::nullopt; };
        options_.make_fresh_tracer = [&] { return std::make_unique<MadeTracer>(fresh_); };
    }

    [[nodiscard]] ExaminerTracers examiner_tracers() const {
        return {std::make_unique<ErrorTail>(), std::make_unique<MadeTracer>(native_),
                std::make_unique<MadeTracer>(traced_)};
    }

    /// With one worker, which takes `start_time` to start.
    CampaignResult fuzz(Mode mode = Mode::fork, Duration start_time = {}) {
        CampaignFolder output(folder_ / "out", {}, {});
        return run_campaign(options_, output, modules_, [&] {
            std::this_thread::sleep_for(start_time);
            std::vector<WorkerTracers> tracers;
            tracers.push_back({sched_getcpu(), std::make_unique<MadeTracer>(traced_, mode),
                               examiner_tracers(),
                               compares_ ? std::make_unique<MadeTracer>(compares_) : nullptr});
            return tracers;
        });
    }

    [[nodiscard]] std::vector<InputFile> saved(const std::string& shelf) const {
        return list_inputs(folder_.path() / "out/default" / shelf);
    }
    [[nodiscard]] std::string stat(const std::string& key) const {
        return read_stats(folder_ / "out").at(key);
    }

    TempFolder folder_;
    ModuleSet modules_;
    CampaignOptions options_;
    /// The program under the tracer, untouched, without snapshots, and with its compares logged.
    MadeProgram traced_;
    MadeProgram native_ = [](std::string_view, Schedule) { return MadeRun{}; };
    MadeProgram fresh_;
    MadeProgram compares_;
};

}  // namespace branchfuzz::testing
