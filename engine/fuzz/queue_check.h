#pragma once

#include "engine/fuzz/campaign_state.h"
#include "engine/fuzz/investigator.h"

namespace branchfuzz {

/// Runs each input of the queue once under the memory checker, in a small share of the campaign's
/// time, and saves the errors that it finds. What it does not get to is left to a resume. A program
/// that cannot be checked is fuzzed without. For one thread at a time.
class QueueCheck {
public:
    /// For when the seeds are in the queue. `start_time` is what one start of the program takes.
    QueueCheck(CampaignState& state, std::size_t workers, Duration start_time);

    /// Checks as many inputs as there is time for by now.
    void catch_up() { check_until(share_of(state_.progress.elapsed())); }

    /// At the campaign's end. A very short one gets more than its share, so that it is checked too.
    void finish();

private:
    [[nodiscard]] Duration share_of(Duration time) const;
    void check_until(Duration spent);
    void make_tracers(bool seeks_known_errors);
    void check(const Shelf::Item& item);
    void give_up(std::string_view reason);

    CampaignState& state_;
    std::size_t workers_;
    Duration start_time_;
    Duration spent_{};
    std::unique_ptr<Tracer> tracer_;
    std::optional<Investigator> investigator_;
};

}  // namespace branchfuzz
