#pragma once

#include <set>

#include "tracer/history/history.h"

namespace branchfuzz {

/// Moves through a history as a debugger does. Nothing is put into the program for a breakpoint or
/// a watchpoint: they are looked for in what the history says has run. Throws NoHistory.
class RunControl {
public:
    struct Watch {
        enum class Kind : std::uint8_t { write, read, access };
        auto operator<=>(const Watch&) const = default;

        Kind kind = Kind::write;
        std::uint64_t address = 0;
        std::uint64_t size = 0;
    };

    struct Stop {
        enum class Reason : std::uint8_t { step, breakpoint, watch, interrupt, start, end };

        Reason reason = Reason::step;
        std::int32_t thread = 0;
        Watch watch{};
    };

    struct Motion {
        bool is_backward = false;
        /// The thread that is to stop after one instruction; 0 for none.
        std::int32_t stepped = 0;
        /// Unless it is 0, only this thread stops. The others run even so, as they did.
        std::int32_t only = 0;
    };

    /// `wants_stop` is asked now and then on a long way.
    RunControl(History& history, std::function<bool()> wants_stop)
        : history_(history),
          wants_stop_(std::move(wants_stop)),
          last_thread_(history.running_thread().id) {}

    Stop move(const Motion& motion);

    std::multiset<std::uint64_t> breakpoints;
    std::multiset<Watch> watches;

private:
    struct Hit {
        Moment moment;
        Stop stop;
    };

    Stop forward(const Motion& motion);
    Stop step_forward(const Motion& motion);
    Stop backward(const Motion& motion);
    std::optional<Stop> run_to_thread(const Motion& motion, std::int32_t thread);
    [[nodiscard]] std::optional<Hit> first_hit(const CodeStretch& stretch, Moment from) const;
    std::optional<Hit> last_hit(const CodeStretch& stretch, const Motion& motion);
    [[nodiscard]] const Watch* watch_on(const FlowRecord& record) const;
    [[nodiscard]] const Watch* watch_in(const CodeStretch& stretch) const;
    Moment last_moment_of(const CodeStretch& stretch);
    Stop arrive(Hit hit);

    History& history_;
    std::function<bool()> wants_stop_;
    /// The thread of the last stop, which has been told of any breakpoint that it stands at.
    std::int32_t last_thread_;
};

}  // namespace branchfuzz
