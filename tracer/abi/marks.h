/// Marks are the places in a module at which its code is watched.
///
/// Only the engine reads symbols and unwinding tables. So a process that meets a new module sets
/// its `is_wanted`, rings the doorbell, and waits until the engine has listed the module's marks
/// (serve/module_marks.h).
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "tracer/abi/modules.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz::abi {

struct CodeMark {
    enum class Kind : std::uint8_t {
        /// Those of --until and --function. At one place they come in this order.
        until,
        function,
        /// A function whose arguments are searched for the input (function.h).
        surveyed,
        /// That of --known-error: an instruction, or a call of code that is not covered.
        known_error,
        /// One of kAllocatorNames. `detail` is the offset of a RET that it can leave by.
        allocator,
        /// One of the C++ library's, as Operator names them.
        cpp_operator,

        // These reach up to `end`.
        /// One of kRoutineNames. Its arguments are checked in place of its accesses.
        routine,
        /// It may be one, in a program without names. The variants of one routine share `detail`.
        unknown_routine,
        /// Correct code whose loads may pass the end of a block.
        wide_loads,
    };

    [[nodiscard]] bool has_extent() const { return kind >= Kind::routine; }

    std::uint32_t offset = 0;
    std::uint32_t end = 0;
    Kind kind = Kind::function;
    /// The position of its name.
    std::uint8_t which = 0;
    std::uint32_t detail = 0;
};

struct MarkList {
    struct Part {
        std::atomic<bool> is_wanted;
        /// Set last.
        Futex is_ready;
        std::uint32_t first;
        std::uint32_t count;
    };

    /// In order of offset. The part must be ready.
    [[nodiscard]] std::span<CodeMark> of(ModuleNumber module) {
        const Part& part = parts[module];
        const std::span rest =
            std::span(all).subspan(std::min<std::size_t>(part.first, all.size()));
        return rest.first(std::min<std::size_t>(part.count, rest.size()));
    }

    /// Some part is wanted.
    std::atomic<bool> has_question;
    /// The program has its own operator new or delete, which the C++ library's may lead to.
    bool has_own_operators;
    bool has_known_errors;
    std::array<Part, ModuleList::kCapacity> parts;
    std::array<CodeMark, 1U << 20> all;
};

}  // namespace branchfuzz::abi
