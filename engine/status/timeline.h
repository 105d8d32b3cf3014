#pragma once

#include <span>
#include <vector>

#include "engine/status/campaign_status.h"

namespace branchfuzz {

/// A campaign's own clock, which goes only while an instance runs. Each instance counts its own
/// seconds, and they may have started, stopped and resumed at different dates.
class Timeline {
public:
    /// An instance's figures at a time of the campaign.
    struct Moment {
        double seconds = 0;
        PlotPoint figures;
    };

    explicit Timeline(std::span<const InstanceStatus> instances);

    /// The seconds in which at least one instance has run.
    [[nodiscard]] double length() const;
    /// The history of one of the instances, with a moment more for each time that it started.
    [[nodiscard]] std::vector<Moment> course_of(const InstanceStatus& instance) const;

private:
    /// Between two Unix times.
    struct Period {
        double begin = 0;
        double end = 0;
    };

    [[nodiscard]] double seconds_at(double date) const;

    /// Those in which any instance has run: in order, and apart.
    std::vector<Period> busy_;
};

}  // namespace branchfuzz
