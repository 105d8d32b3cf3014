#include "engine/fuzz/observer.h"

#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

struct CompareSink final : TraceSink {
    [[nodiscard]] Wants wants() const override { return Wants::compares(); }
    void on_compares(Compares&& given) override {
        if (narrow) narrow(given);
        compares = std::move(given);
    }
    bool on_run_end(std::size_t /*index*/, const Outcome& ended,
                    const EdgeCounts& /*counts*/) override {
        outcome = ended;
        return true;
    }

    std::function<void(Compares&)> narrow;
    Compares compares;
    Outcome outcome;
};

}  // namespace

void Observer::warm_up(ByteView input, Duration timeout) {
    CompareSink sink;
    tracer_->run({&input, 1}, timeout, sink);
}

Observed Observer::begin(ByteView input, Limits limits) {
    constexpr int kSlowdown = 8;
    constexpr int kTimeoutsForAll = 16;
    is_over_ = std::move(limits.is_over);
    embed_ = std::move(limits.embed);
    narrow_ = std::move(limits.narrow);
    rest_ = input.subspan(input.size() > kLargestSmallInput ? kWindowSize : input.size());
    time_left_ = timeout_ = limits.timeout * kSlowdown;
    Observed observed = observe({input.data(), rest_.data()});
    timeout_ = std::min(timeout_, std::max(limits.cut_off * kSlowdown, last_duration_ * 2));
    const auto for_all =
        std::chrono::duration_cast<Duration>(timeout_ * kTimeoutsForAll * limits.share);
    time_left_ = std::min(for_all, limits.total) + timeout_;
    return observed;
}

Observed Observer::observe(Bytes variant) {
    if (time_left_ <= Duration::zero() || is_over_()) return {std::move(variant), {}};
    CompareSink sink;
    sink.narrow = narrow_;
    Bytes whole;
    ByteView view = variant;
    if (!rest_.empty()) view = whole = with_rest(view);
    if (embed_) view = whole = embed_(view);
    tracer_->run({&view, 1}, timeout_, sink);
    ++runs_;
    last_duration_ = sink.outcome.duration;
    time_left_ -= sink.outcome.real_time();
    return {std::move(variant), std::move(sink.compares)};
}

Bytes Observer::with_rest(ByteView window) const {
    Bytes whole = Patch{0, 0, {window.begin(), window.end()}}.applied_to(rest_);
    whole.resize(std::min(whole.size(), largest_));
    return whole;
}

}  // namespace branchfuzz
