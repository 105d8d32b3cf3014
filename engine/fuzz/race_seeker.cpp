#include "engine/fuzz/race_seeker.h"

#include "engine/mutate/input_size.h"

namespace branchfuzz {

void RaceSeeker::note(ByteView input, const Outcome& outcome) {
    constexpr std::uint64_t kRunsForOneSample = 4;
    if (!outcome.has_threads) return;
    credit_ += outcome.real_time() / 3;
    if (++threaded_runs_ % kRunsForOneSample != 0 ||
        (credit_ < Duration{} && !state_.options.must_repeat) ||
        sampled_bytes_ > 8 * kLargestSmallInput)
        return;
    // Workers share their seed.
    const auto schedule = 1 + ((random_.below(UINT32_MAX) + state_.progress.runs) % UINT32_MAX);
    samples_.push_back({{input.begin(), input.end()},
                        static_cast<Schedule>(schedule),
                        outcome.duration * 4 < state_.options.timeout});
    sampled_bytes_ += input.size();
}

void RaceSeeker::seek() {
    const std::vector<Sample> samples = std::exchange(samples_, {});
    sampled_bytes_ = 0;
    if (samples.empty() || state_.progress.is_over()) return;
    std::vector<ByteView> inputs;
    std::vector<Schedule> schedules;
    for (const Sample& sample : samples) {
        inputs.emplace_back(sample.input);
        schedules.push_back(sample.schedule);
    }
    std::optional<Suspect> suspect;
    const Duration start = state_.progress.elapsed();
    runner_.run_seeded(inputs, schedules, [&](std::size_t index) {
        if (samples[index].is_quick && ++suspects_ >= next_suspect_ && !suspect)
            suspect = {&samples[index], runner_.bitmap().profile()};
    });
    credit_ -= state_.progress.elapsed() - start;
    if (suspect && !state_.progress.is_over()) look_into(*suspect);
}

/// Of a run that has passed the calibrated timeout. A hang must pass the one that was given.
void RaceSeeker::look_into(const Suspect& suspect) {
    const Sample& sample = *suspect.sample;
    CoverageMap& known = state_.findings.deadlock_coverage;
    if (known.judge(suspect.profile) != Novelty::new_edge ||
        !runner_.times_out(sample.input, sample.schedule))
        return;
    known.add(suspect.profile);
    next_suspect_ = 8 * (suspects_ + 1);
    Provenance origin = state_.progress.stamp(runner_.origin());
    origin.schedule = sample.schedule;
    runner_.investigator().on_deadlock(sample.input, origin);
}

}  // namespace branchfuzz
