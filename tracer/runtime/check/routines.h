#pragma once

#include "tracer/abi/c_library.h"
#include "tracer/runtime/check/inspector.h"

namespace branchfuzz::runtime::check {

/// What one of abi::kRoutineNames does with memory.
struct Routine {
    enum class Shape : std::uint8_t {
        copy,
        fill,
        /// These read up to the end of the string, to the second argument's value, or to either.
        to_end,
        to_value,
        to_either,
        back_to_value,
        /// These read two up to their first difference.
        compare_memory,
        compare,
        compare_folded,
        copy_string,
        append,
        search,
        /// These read up to the first character that is not, or that is, in the second argument.
        span,
        span_others,
    };

    [[nodiscard]] bool compares() const {
        return shape >= Shape::compare_memory && shape <= Shape::compare_folded;
    }

    std::string_view name;
    Shape shape;
    /// The argument that bounds it.
    Reg bound = Reg::none;
    /// The size of a character.
    std::uint8_t unit = 1;
};

extern const std::array<Routine, abi::kRoutineNames.size()> kRoutines;

/// Whether a quick look shows that the routine, which the thread has just entered, touches only
/// bytes without a shade.
bool is_plain_call(const Routine& routine, Thread& thread);

/// Checks the bytes that the routine, which the thread has just entered, is defined to read and
/// write. Its own loads are wider, and are not checked.
void check_routine(const Routine& routine, const Inspector& inspector);

/// The size of the C string at `start` with its zero, or as much of it as can be read.
std::uint64_t string_size_at(Address start);

}  // namespace branchfuzz::runtime::check
