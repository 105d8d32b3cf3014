#pragma once

#include "engine/crash/code_guide.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// Where the bad value of a finding has come from.
struct Cause {
    /// Which value that is.
    enum class Subject : std::uint8_t {
        address,
        target,
        divisor,
        /// The stack protector's.
        canary,
        /// One that has failed a language's own check of bounds.
        index,
        /// None is bad: these are the operands of the test by which the program has chosen to fail.
        check,
    };

    /// What the input decides. A later one is worse.
    enum class Control : std::uint8_t {
        divisor,
        read_address,
        written_value,
        write_address,
        next_instruction,
    };

    struct Step {
        /// In any file, covered or not; outside for generated code.
        Location place;
        std::uint64_t address = 0;
        std::string instruction;
    };

    struct Store {
        Step step;
        std::uint64_t address = 0;
        std::uint64_t size = 0;
        std::int32_t thread = 0;
        /// The active calls, the innermost first.
        std::vector<Location> calls;
    };

    struct Compare {
        Step step;
        /// Those of its operands that are known.
        std::vector<std::uint64_t> operands;
        Step branch;
        bool is_taken = false;
    };

    /// 0 if the input controls nothing, and more for what is worse.
    [[nodiscard]] int rank() const {
        return controls.empty() ? 0 : 1 + static_cast<int>(controls.front());
    }

    Subject subject = Subject::address;
    std::optional<std::uint64_t> value;
    /// In order: the offsets that the value, and what a bad write would have written, come from.
    std::vector<std::uint32_t> input_bytes;
    std::vector<std::uint32_t> written_bytes;
    /// The worst first.
    std::vector<Control> controls;
    /// The last few that have made the value, oldest first.
    std::vector<Step> steps;
    std::optional<Store> store;
    std::optional<Compare> compare;
    /// The value depends on so much that it has not been followed to its end.
    bool is_partial = false;
};

/// A cause, or else why there is none, in words that continue "the cause is not known:".
struct CauseSearch {
    std::optional<Cause> cause;
    std::string obstacle{};
};

struct CauseRequest {
    const CrashRecord& record;
    /// As Examination has it.
    Location failed_check;
    /// The store's calls and the compare are wanted too, which takes one more pass.
    bool is_whole = true;
};

/// Makes the record's run again, as the history in which its cause is found. Throws NoHistory.
std::unique_ptr<History> history_of(const CrashRecord& record, TargetSpec spec, ModuleSet& modules,
                                    Duration timeout);

/// `make_history` gives that of the request's record, if one is needed. Any NoHistory becomes the
/// obstacle.
CauseSearch search_cause(const CauseRequest& request,
                         const std::function<std::unique_ptr<History>()>& make_history,
                         CodeGuide& guide);

}  // namespace branchfuzz
