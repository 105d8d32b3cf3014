#pragma once

#include <functional>
#include <memory>

#include "engine/mutate/replacements.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Runs variants of one input at a time under a tracer that logs compares, within a budget of time.
class Observer {
public:
    struct Limits {
        /// Of the usual number of runs.
        double share = 1;
        /// For an ordinary run of the input, and of a variant that is not much slower.
        Duration timeout{};
        Duration cut_off{};
        /// For all the runs after the first.
        Duration total = std::chrono::seconds(8);
        /// For all the work on one message of a list.
        std::optional<Duration> for_each_message{};
        std::function<bool()> is_over{};
        /// If set, the input is part of a larger one, and this gives what to run for a variant.
        std::function<Bytes(ByteView)> embed{};
        /// If set, it takes the compares that are of no interest out of each run's.
        std::function<void(Compares&)> narrow{};
    };

    Observer(std::unique_ptr<Tracer> tracer, std::size_t largest_input)
        : tracer_(std::move(tracer)), largest_(largest_input) {}

    void give_up_snapshots(const std::string& reason) { tracer_->give_up_snapshots(reason); }
    /// Starts its copy of the target, and has the code of one run translated. `begin` would too.
    void warm_up(ByteView input, Duration timeout);

    /// What this run takes sets the time for the variants. Of a large input, which must outlive
    /// them, the result and the variants are the first window.
    Observed begin(ByteView input, Limits limits);
    /// It has no compares once the time is used up.
    Observed observe(Bytes variant);

    [[nodiscard]] bool is_windowed() const { return !rest_.empty(); }
    [[nodiscard]] bool is_embedded() const { return embed_ != nullptr; }
    [[nodiscard]] Bytes with_rest(ByteView window) const;
    /// How many runs it has ever made.
    [[nodiscard]] std::uint64_t runs() const { return runs_; }

private:
    std::unique_ptr<Tracer> tracer_;
    std::size_t largest_;
    std::uint64_t runs_ = 0;
    std::function<bool()> is_over_;
    std::function<Bytes(ByteView)> embed_;
    std::function<void(Compares&)> narrow_;
    ByteView rest_;
    Duration timeout_{};
    /// Repairs make thousands of runs, and some variants are very slow.
    Duration time_left_{};
    Duration last_duration_{};
};

}  // namespace branchfuzz
