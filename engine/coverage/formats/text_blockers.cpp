#include "engine/coverage/formats/text_blockers.h"

#include <fmt/format.h>

#include <set>

#include "engine/coverage/listing.h"
#include "engine/edit/token_line.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// Empty if there are no values.
std::string values_line(std::string_view label, std::span<const std::string> values,
                        bool has_more = false) {
    constexpr std::size_t kMostShown = 12;
    if (values.empty()) return {};
    return fmt::format("    {}: {}{}\n", label,
                       fmt::join(values.first(std::min(values.size(), kMostShown)), ", "),
                       has_more || values.size() > kMostShown ? ", ..." : "");
}

std::string explanation_text(const ProgramCoverage& coverage, const Blocker& blocker,
                             const Decision& decision) {
    const Explanation& explanation = blocker.explanation;
    std::string text;
    for (const Explanation::Side& side : explanation.sides) {
        // A constant is its own value.
        if (!side.operand.starts_with("0x") && !side.operand.starts_with('-'))
            text += values_line("seen in " + side.operand, side.values, side.has_more);
    }
    std::set<std::uint64_t> values;
    for (const MissingCase& missing : find_missing_cases(decision, blocker.ways))
        values.insert(missing.values.begin(), missing.values.end());
    std::vector<std::string> cases;
    std::ranges::transform(values, std::back_inserter(cases), value_text);
    text += values_line("missing cases", cases);
    if (explanation.input != kNone) {
        const std::uint32_t first = explanation.first_byte;
        const std::uint32_t last = explanation.last_byte;
        text += fmt::format("    fed by {} of {}\n",
                            first == last ? fmt::format("byte {}", first)
                                          : fmt::format("bytes {} to {}", first, last),
                            shown(coverage.corpus.inputs[explanation.input].file.path));
    }
    std::vector<std::string> wanted;
    std::ranges::transform(explanation.wanted, std::back_inserter(wanted), token_line);
    text += values_line("wanted", wanted);
    if (explanation.dependence != Dependence::setting && !blocker.focus.is_outside())
        text += fmt::format("    to fuzz towards it: --focus {}\n",
                            shell_words({coverage.code.describe(blocker.focus)}));
    return text;
}

}  // namespace

std::string blocker_text(const ProgramCoverage& coverage, const Blocker& blocker) {
    const ProgramCode& code = coverage.code;
    const InputFile& input = coverage.corpus.inputs[blocker.smallest_input].file;
    const std::optional<std::string> source = code.source_of(blocker.at());
    std::string text = fmt::format("  {} in {}{}\n", code.describe(blocker.at()),
                                   printable(code.function_name(blocker.at())),
                                   source ? ", " + printable(*source) : "");
    text += fmt::format("    {} in {}; behind it {}{} and {}\n", blocker.describe(),
                        counted(blocker.hits, "hit"), blocker.behind.is_exact ? "" : "at most ",
                        counted(blocker.behind.blocks, "block"),
                        counted(blocker.behind.functions, "function"));
    text += fmt::format("    smallest input: {} ({})\n", shown(input.path),
                        counted(input.size, "byte"));
    const Decision decision = blocker.decision();
    for (const ListedInstruction& each : list_decision(code, decision))
        text += fmt::format("      {:#x}  {}\n", each.offset, printable(each.with_note()));
    return text + explanation_text(coverage, blocker, decision);
}

}  // namespace branchfuzz
