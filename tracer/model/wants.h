#pragma once

#include <cstdint>

namespace branchfuzz {

/// What a sink asks of a tracer: counts, branches in order, or compares. The default is counts.
class Wants {
public:
    /// What the program did before the point at which its runs start.
    enum class StartUp : std::uint8_t { left_out, included };

    constexpr Wants() = default;

    static constexpr Wants counts(StartUp start_up = StartUp::left_out) {
        return {Form::counts, start_up};
    }
    /// Counts that also hold an edge from `outside` for each *arrival*: execution coming to covered
    /// code by a return, or from code that is not covered. Going on after an interrupt is none;
    /// going on after a system call may be. A tracer is asked the same for all its life.
    static constexpr Wants arrivals(StartUp start_up = StartUp::left_out) {
        return {Form::arrivals, start_up};
    }
    /// Branches and events in order.
    static constexpr Wants order(StartUp start_up = StartUp::left_out) {
        return {Form::order, start_up};
    }
    /// The same with the time, where the trace has it. It turns on `pt`'s timing packets.
    static constexpr Wants timed_order(StartUp start_up = StartUp::left_out) {
        return {Form::timed_order, start_up};
    }
    /// The operands of compares. Only `soft` gives them. A tracer is asked the same for all its
    /// life.
    static constexpr Wants compares() { return {Form::compares, StartUp::left_out}; }

    [[nodiscard]] bool has_arrivals() const { return form_ == Form::arrivals; }
    [[nodiscard]] bool has_order() const { return form_ == Form::order || has_time(); }
    [[nodiscard]] bool has_time() const { return form_ == Form::timed_order; }
    [[nodiscard]] bool has_compares() const { return form_ == Form::compares; }
    [[nodiscard]] bool has_start_up() const { return start_up_ == StartUp::included; }

private:
    enum class Form : std::uint8_t { counts, arrivals, order, timed_order, compares };

    constexpr Wants(Form form, StartUp start_up) : form_(form), start_up_(start_up) {}

    Form form_ = Form::counts;
    StartUp start_up_ = StartUp::left_out;
};

}  // namespace branchfuzz
