#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/coverage/blockers/decision.h"
#include "engine/coverage/blockers/reach_sizes.h"

namespace branchfuzz {

/// What decides a blocker. Blockers are ranked in this order.
enum class Dependence : std::uint8_t {
    /// Bytes of the input feed its compare, or what it compares differs between inputs.
    input,
    unknown,
    /// What it compares owes nothing to the input, nor to what the program does about that.
    setting,
};

/// What further runs have shown of a blocker. It names no module, so it can be stored.
struct Explanation {
    /// One operand of the compare, with the first few of its values as text.
    struct Side {
        std::string operand;
        std::vector<std::string> values{};
        bool has_more = false;
    };

    /// The step of `decision` whose operands the sides are.
    [[nodiscard]] std::optional<std::size_t> compare_in(const Decision& decision) const {
        return compares_strings ? decision.call : decision.compare;
    }

    Dependence dependence = Dependence::unknown;
    /// The sides are the arguments of the decision's call, which compares strings.
    bool compares_strings = false;
    std::vector<Side> sides{};
    /// Unless kNone, an input whose bytes feed the compare, and the first and last of those.
    std::uint32_t input = kNone;
    std::uint32_t first_byte = 0;
    std::uint32_t last_byte = 0;
    /// What an input would have to hold to go a missing way.
    std::vector<Bytes> wanted{};
};

/// A conditional branch that only ever went one way, or a jump table with cases that no input took.
struct Blocker {
    [[nodiscard]] Location at() const {
        return module->code->at(module->code->map.blocks[block].last);
    }
    [[nodiscard]] Decision decision() const { return {*module, block}; }
    /// Such as "never taken", or "3 of 9 cases never taken".
    [[nodiscard]] std::string describe() const;

    const ModuleCoverage* module = nullptr;
    std::uint32_t block = 0;
    std::vector<Way> ways{};
    std::uint64_t hits = 0;
    std::uint32_t smallest_input = 0;
    /// What the missing ways lead to by branches and calls, without passing code that ran. Blockers
    /// may share it.
    Reach behind{};
    /// The start of the missing way with the most behind it, for `fuzz --focus`; or outside.
    Location focus{};
    Explanation explanation{};
};

/// Those with the most blocks behind them come first.
std::vector<Blocker> find_blockers(const ProgramCoverage& coverage);

/// Such as `0x3c '<'`.
std::string value_text(std::uint64_t value);

}  // namespace branchfuzz
