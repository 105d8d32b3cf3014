#include "engine/fuzz/seeding.h"

#include <algorithm>
#include <unordered_map>

#include "engine/edit/message_list.h"
#include "engine/fuzz/earlier_findings.h"
#include "engine/fuzz/pipeline.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;

struct SeedJob {
    Bytes data;
    std::string name;
    /// Set if it is in the queue from an earlier run of the campaign.
    std::optional<Shelf::Item> queued;
    /// Its find if it has exited, and else its failure. Neither if it was interrupted.
    std::optional<Find> find{};
    std::optional<Runner::Failure> failure{};
};

class Seeder {
public:
    Seeder(CampaignState& state, std::deque<Worker>& workers) : state_(state), workers_(workers) {}

    /// Tries the jobs that `next` gives.
    template <typename Next>
    void load(Next next) {
        run_pipeline<SeedJob>(
            workers_, state_.progress, [&](SeedJob& job) { return !is_out_of_time() && next(job); },
            [&](Worker& worker, SeedJob& job) {
                job.find =
                    worker.try_seed(job.data, state_.progress.stamp({.seed_name = job.name}));
                if (!job.find) job.failure = worker.runner().last_failure();
            },
            [&](SeedJob& job) {
                if (job.find) admit(job, *job.find);
                if (job.failure) set_aside(job.name, *job.failure);
            });
    }

    void load_queue_and_seeds() {
        const std::vector<Shelf::Item>& queue = state_.folder.queue().earlier();
        const std::vector<InputFile>& seeds = state_.options.seeds;
        std::size_t position = 0;
        load([&](SeedJob& job) {
            while (position < queue.size() + seeds.size()) {
                const std::size_t index = position++;
                const bool queued = index < queue.size();
                const InputFile& file = queued ? queue[index].file : seeds[index - queue.size()];
                std::optional<Bytes> data =
                    (queued ? read_input : read_seed)(file, state_.options.largest_input);
                if (data && data->empty()) warn(shown(file.path) + " is skipped: it is empty");
                if (data && !queued) *data = as_stored(std::move(*data));
                if (!data || data->empty() || !state_.known_inputs.add(*data)) continue;
                job.data = std::move(*data);
                job.name = file.path.filename();
                if (queued) job.queued = queue[index];
                return true;
            }
            return false;
        });
    }

    void load_one_byte() {
        note("no seed can be used, so the campaign starts from one byte");
        std::string_view choices("0\n\0", 3);
        load([&](SeedJob& job) {
            if (choices.empty() || !state_.scheduler.empty()) return false;
            job = {as_stored(Bytes(1, choices.front())), "one-byte", std::nullopt};
            choices.remove_prefix(1);
            return true;
        });
    }

    /// -E does not cut the seeds short, since a corpus needs them all; -V is a promise to the user.
    [[nodiscard]] bool is_out_of_time() const {
        return state_.options.time_limit && state_.progress.elapsed() >= *state_.options.time_limit;
    }
    [[nodiscard]] const std::vector<Duration>& durations() const { return durations_; }
    [[nodiscard]] const Outcome& last_failure() const { return last_failure_; }

private:
    [[nodiscard]] Bytes as_stored(Bytes seed) const {
        return state_.options.takes_messages ? as_message_list(seed) : std::move(seed);
    }

    void set_aside(const std::string& name, const Runner::Failure& failure) {
        last_failure_ = failure.outcome;
        const bool too_slow =
            failure.outcome.kind == Outcome::Kind::timed_out && !failure.confirmed;
        warn(fmt::format("the seed {} is set aside: it {}{}", shown(name),
                         describe(failure.outcome),
                         too_slow ? " under the tracer; a larger -t would keep it" : ""));
    }

    void admit(const SeedJob& job, Find& find) {
        durations_.push_back(find.duration);
        const auto [id, file] = job.queued ? *job.queued : save_in_queue(state_, find, "");
        const auto parent = job.queued ? number_in_name(job.name, "src") : std::nullopt;
        const std::size_t depth = depths_[id] = parent ? depths_[*parent] + 1 : 0;
        if (state_.options.takes_messages && (!job.queued || find.novelty == Novelty::new_edge))
            state_.messages.add(find.input);
        state_.scheduler.add(id, depth, std::move(find.input), find.profile, file.path);
    }

    CampaignState& state_;
    std::deque<Worker>& workers_;
    std::unordered_map<std::size_t, std::size_t> depths_;
    std::vector<Duration> durations_;
    Outcome last_failure_;
};

/// `durations` are those of the seeds.
void calibrate_timeouts(CampaignState& state, Tracer& tracer, std::vector<Duration> durations) {
    std::ranges::sort(durations);
    // Generous, since a run that a busy machine delays past it is wasted, and spoils a repeat.
    const Duration rounded = std::chrono::ceil<std::chrono::milliseconds>(durations.back() * 5);
    const Duration timeout = std::min(std::max<Duration>(rounded, 50ms), state.options.timeout);
    state.progress.timeout = state.progress.cut_off = timeout;
    if (state.options.must_repeat) return;
    const Duration median = durations[durations.size() / 2];
    // A list of messages is always priced by its time.
    if (!state.options.takes_messages) state.progress.usual_run_time = median + 20us;

    // Elsewhere, ending a run costs more than it saves.
    const Tracer::Description description = tracer.describe();
    if (description.kind != TracerKind::soft || description.mode == Mode::persistent) return;
    state.progress.cut_off = std::min(std::max<Duration>(median * 20, 2ms), timeout);
}

/// For when the builds of all modules are known.
void take_up_solved(CampaignState& state) {
    const fs::path path = state.folder.solved_path();
    state.solved.load(state.folder.hash_of_target(),
                      as_text(fs::is_regular_file(path) ? read_file(path) : Bytes{}));
    state.scheduler.mark_solved(std::bind_front(&SolvedInputs::find, &state.solved));
}

}  // namespace

void seed_corpus(CampaignState& state, std::deque<Worker>& workers) {
    const CampaignOptions& options = state.options;
    Seeder seeder(state, workers);
    seeder.load_queue_and_seeds();
    const auto cut_short = [&] { return state.progress.is_stopped() || seeder.is_out_of_time(); };
    if (state.scheduler.empty() && !cut_short()) seeder.load_one_byte();
    if (cut_short()) return;
    if (state.scheduler.empty()) {
        throw Error(
            "there is nothing to fuzz from: on every input, the program {}\n"
            "Give -i a seed that it accepts, or raise -t or -m.{}",
            describe(seeder.last_failure()), options.failure_advice);
    }

    if (state.coverage.totals().edges == 0) warn("no covered code has run so far; check --module");
    if (options.calibrate_timeout)
        calibrate_timeouts(state, workers.front().tracer(), seeder.durations());
    state.progress.is_loading = false;
    take_up_findings(state, workers.front().runner());
    take_up_solved(state);
}

}  // namespace branchfuzz
