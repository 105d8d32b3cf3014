#include "engine/status/timeline.h"

#include <algorithm>

namespace branchfuzz {
namespace {

/// A stretch in which an instance has run without a stop.
struct Shift {
    [[nodiscard]] double date_at(double second) const { return date + (second - from); }

    double date = 0;
    /// In the instance's own seconds.
    double from = 0;
    double to = 0;
};

/// There is at least one. Time before the first start that is listed is put right before that.
std::vector<Shift> shifts_of(const InstanceStatus& instance) {
    const double total = instance.seconds();
    std::vector<Shift> shifts;
    for (const InstanceStart& start : instance.stats.starts) {
        const auto before = static_cast<double>(start.run_time);
        if (shifts.empty()) {
            shifts.push_back({start.date - std::min(before, total), 0, total});
            continue;
        }
        Shift& last = shifts.back();
        last.to = std::clamp(before, last.from, total);
        // The machine's clock may have been set back.
        const Shift next{std::max(start.date, last.date_at(last.to)), last.to, total};
        shifts.push_back(next);
    }
    if (shifts.empty()) shifts.push_back({0, 0, total});
    return shifts;
}

}  // namespace

Timeline::Timeline(std::span<const InstanceStatus> instances) {
    std::vector<Period> periods;
    for (const InstanceStatus& instance : instances) {
        for (const Shift& shift : shifts_of(instance))
            periods.push_back({shift.date, shift.date_at(shift.to)});
    }
    std::ranges::sort(periods, {}, &Period::begin);
    for (const Period period : periods) {
        if (busy_.empty() || period.begin > busy_.back().end) busy_.push_back(period);
        busy_.back().end = std::max(busy_.back().end, period.end);
    }
}

double Timeline::length() const {
    return busy_.empty() ? 0 : seconds_at(busy_.back().end);
}

double Timeline::seconds_at(double date) const {
    double seconds = 0;
    for (const Period period : busy_)
        seconds += std::clamp(date, period.begin, period.end) - period.begin;
    return seconds;
}

std::vector<Timeline::Moment> Timeline::course_of(const InstanceStatus& instance) const {
    const std::vector<Shift> shifts = shifts_of(instance);
    const std::vector<PlotPoint>& points = instance.history.points();
    auto shift = shifts.begin();
    std::vector<Moment> course{{seconds_at(shift->date), {}}};
    for (const PlotPoint& point : points) {
        const double second =
            &point == &points.back() ? instance.seconds() : static_cast<double>(point.seconds);
        while (second > shift->to && shift + 1 != shifts.end()) {
            ++shift;
            course.push_back({seconds_at(shift->date), course.back().figures});
        }
        course.push_back({seconds_at(shift->date_at(second)), point});
    }
    return course;
}

}  // namespace branchfuzz
