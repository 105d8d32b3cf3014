#include "engine/fuzz/queue_check.h"

#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"

namespace branchfuzz {

QueueCheck::QueueCheck(CampaignState& state, std::size_t workers, Duration start_time)
    : state_(state), workers_(workers), start_time_(start_time) {
    if (!state.options.make_checked_tracers) return;
    const std::span<const Shelf::Item> earlier = state.folder.queue().earlier();
    const auto first = std::ranges::lower_bound(earlier, state.progress.corpus_checked.load(), {},
                                                &Shelf::Item::id);
    state.unchecked.add_earlier({first, earlier.end()});
}

Duration QueueCheck::share_of(Duration time) const {
    return time * 3 / 100 * workers_;
}

void QueueCheck::finish() {
    constexpr Duration kLeast = std::chrono::milliseconds(300);
    try {
        check_until(std::max(share_of(state_.progress.elapsed()), kLeast));
    } catch (const Interrupted&) {
        return;
    }
    if (const std::size_t left = state_.unchecked.size();
        left != 0 && !state_.progress.is_stopped())
        note(fmt::format("a resume will check {} of the queue for memory errors",
                         counted(left, "more input")));
}

void QueueCheck::check_until(Duration spent) {
    while (spent_ + (tracer_ ? Duration{} : start_time_) < spent && !state_.progress.is_stopped()) {
        const std::optional<Shelf::Item> item = state_.unchecked.take();
        if (!item) return;
        try {
            check(*item);
        } catch (const DiskFull&) {
            throw;
        } catch (const ProgramReplaced&) {
            throw;
        } catch (const Error& error) {
            give_up(first_sentence(error.what()));
        }
    }
}

void QueueCheck::make_tracers(bool seeks_known_errors) {
    CheckedTracers made = state_.options.make_checked_tracers(seeks_known_errors);
    tracer_ = std::move(made.checked);
    investigator_.emplace(Examiner(std::move(made.examiner), state_.modules, state_.symbolizer),
                          state_.options, state_.progress, state_.findings);
}

void QueueCheck::check(const Shelf::Item& item) {
    // A checked run is slower, and a mere timeout here says nothing.
    constexpr int kSlowdown = 4;
    const Duration start = state_.progress.elapsed();
    const bool is_first = !tracer_;
    if (is_first) make_tracers(false);
    const Bytes input = read_input(item.file, state_.options.largest_input).value_or(Bytes{});
    const auto run = [&] {
        return run_for_outcome(*tracer_, input, state_.options.timeout * kSlowdown);
    };
    Outcome outcome = run();
    if (is_first && outcome.is_memory_error()) {
        make_tracers(true);
        outcome = run();
    }
    spent_ += state_.progress.elapsed() - start;

    if (is_first && outcome.kind == Outcome::Kind::refused)
        return give_up(first_sentence(outcome.refusal));
    if (const std::string problem = is_first ? tracer_->describe().heap_problem : "";
        !problem.empty())
        return give_up(problem);
    if (outcome.is_memory_error() && investigator_) {
        investigator_->investigate(input, {outcome, {}, *tracer_}, {},
                                   state_.progress.stamp({.parent_id = item.id}));
    }
    state_.progress.corpus_checked = item.id + 1;
}

void QueueCheck::give_up(std::string_view reason) {
    note(fmt::format("the queue is not checked for memory errors: {}", printable(reason)));
    state_.unchecked.close();
    investigator_.reset();
    tracer_.reset();
}

}  // namespace branchfuzz
