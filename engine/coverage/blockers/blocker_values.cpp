#include "engine/coverage/blockers/blocker_values.h"

#include <fmt/core.h>

#include <bit>

#include "engine/edit/token_line.h"

namespace branchfuzz {
namespace {

bool is_readable(const Bytes& text) {
    return !text.empty() && std::ranges::all_of(text, [](std::uint8_t each) {
        return (each >= ' ' && each <= '~') || each == '\n' || each == '\r' || each == '\t';
    });
}

std::string_view callee_name(const Decision& decision, std::size_t call) {
    const CodeMap& map = decision.module->map;
    const std::uint32_t block = decision.steps[call].block;
    if (const auto import = map.imports.find(block); import != map.imports.end())
        return import->second;
    const std::uint32_t target = map.blocks[block].target;
    const Symbol* const symbol =
        target != kNone ? map.functions[map.blocks[target].function].symbol : nullptr;
    return symbol != nullptr ? symbol->name : std::string_view();
}

/// Such as `eax` and `0x7f`, of `cmp eax, 0x7f`.
std::vector<std::string> operand_names(const Decision& decision, std::size_t step) {
    const std::string text =
        disassemble(decision.module->module->image, decision.steps[step].offset);
    std::vector<std::string> names;
    for (std::size_t at = text.find(' '); at != std::string::npos;) {
        const std::size_t end = text.find(", ", at);
        names.push_back(text.substr(at + 1, end - at - 1));
        at = end != std::string::npos ? end + 1 : end;
    }
    return names;
}

std::vector<Explanation::Side> string_sides(const SeenOperands& seen) {
    std::vector<Explanation::Side> sides{{"first argument"}, {"second argument"}};
    for (const std::size_t side : {0, 1}) {
        for (const Bytes& value : seen.strings[side].values)
            sides[side].values.push_back(token_line(value));
        sides[side].has_more = seen.strings[side].has_more;
    }
    return sides;
}

std::vector<Explanation::Side> number_sides(const Decision& decision, std::size_t compare,
                                            const Evidence& evidence, AddressRange addresses) {
    const bool is_switch = decision.has_table();
    const unsigned width = decision.decode(compare).operand_width / 8;
    std::vector<std::string> names = operand_names(decision, compare);
    // A switch's values are given as its cases have them.
    if (is_switch && decision.first_case != 0)
        names[0] += fmt::format(" {} {:#x}", decision.first_case > 0 ? '+' : '-',
                                std::abs(decision.first_case));
    // Such as `test eax, eax`.
    if (is_switch || names.size() > 2 || (names.size() == 2 && names[0] == names[1]))
        names.erase(names.begin() + 1, names.end());
    std::vector<Explanation::Side> sides;
    for (std::size_t index = 0; index < names.size(); ++index) {
        SeenValues<std::uint64_t> seen = evidence.compared.numbers[index];
        Explanation::Side& side = sides.emplace_back(names[index]);
        const auto is_address = [&](std::uint64_t value) { return addresses.holds(value, width); };
        // Addresses differ from run to run, and tell nothing.
        if (evidence.content.empty() && std::erase_if(seen.values, is_address) != 0) {
            side.values.emplace_back("an address");
            seen.has_more = false;
        }
        if (is_switch) {
            for (std::uint64_t& value : seen.values) value = case_value(decision, value);
        }
        std::ranges::sort(seen.values);
        for (const std::uint64_t value : seen.values) side.values.push_back(value_text(value));
        side.has_more = seen.has_more;
    }
    return sides;
}

/// Whether a conditional branch with this opcode is taken after `cmp first, second`.
bool is_taken_after(unsigned opcode, std::uint64_t first, std::uint64_t second, unsigned bits) {
    const std::uint64_t left = first << (64 - bits);
    const std::uint64_t right = second << (64 - bits);
    const bool is_less = static_cast<std::int64_t>(left) < static_cast<std::int64_t>(right);
    const bool is_negative = static_cast<std::int64_t>(left - right) < 0;
    // The opcode's lowest bit negates one of these.
    const std::array conditions{is_less != is_negative,
                                left < right,
                                left == right,
                                left <= right,
                                is_negative,
                                false,
                                is_less,
                                is_less || left == right};
    return conditions[opcode % 16 / 2] != (opcode % 2 != 0);
}

/// How an input holds a number.
struct Encoding {
    [[nodiscard]] Bytes of(std::uint64_t value) const {
        Bytes bytes(std::max<std::size_t>(size, (std::bit_width(value) + 7) / 8));
        for (std::uint8_t& byte : bytes) byte = std::exchange(value, value >> 8);
        if (is_big_endian) std::ranges::reverse(bytes);
        return bytes;
    }

    /// Undoes the extension of a negative number to 32 or 64 bits.
    [[nodiscard]] std::uint64_t without_sign(std::uint64_t value) const {
        if (size == 0 || size >= sizeof value) return value;
        const std::uint64_t low = value & ((std::uint64_t{1} << (size * 8)) - 1);
        const std::uint64_t extended = low | UINT64_MAX << ((size * 8) - 1);
        return value == extended || value == (extended & UINT32_MAX) ? low : value;
    }

    std::size_t size = 1;
    bool is_big_endian = false;
};

/// Nothing unless the bytes that feed the compare are `value` itself.
std::optional<Encoding> encoding_of(std::uint64_t value, const Evidence& evidence) {
    for (const bool is_big_endian : {false, true}) {
        const Encoding encoding{evidence.content.size(), is_big_endian};
        if (encoding.of(encoding.without_sign(value)) == evidence.content) return encoding;
    }
    return std::nullopt;
}

/// Those of the side that does not come from the input.
std::vector<Bytes> wanted_strings(const Evidence& evidence) {
    const SeenOperands& seen = evidence.called;
    const auto is_in_input = [&](std::size_t side) {
        return std::ranges::any_of(seen.strings[side].values, [&](const Bytes& value) {
            return !std::ranges::search(evidence.surroundings, value).empty();
        });
    };
    std::size_t side = seen.varies[0] ? 1 : 0;
    if (seen.varies[0] == seen.varies[1]) {
        if (is_in_input(0) == is_in_input(1)) return {};
        side = is_in_input(0) ? 1 : 0;
    }
    std::vector<Bytes> wanted = seen.strings[side].values;
    std::erase(wanted, Bytes());
    return wanted;
}

std::vector<Bytes> wanted_cases(const Blocker& blocker, const Decision& decision,
                                const Evidence& evidence) {
    constexpr std::size_t kMostOfACase = 4;
    const std::optional<Encoding> encoding =
        evidence.operands.empty()
            ? std::nullopt
            : encoding_of(case_value(decision, evidence.operands[0]), evidence);
    std::vector<Bytes> wanted;
    if (!encoding) return wanted;
    for (const MissingCase& missing : find_missing_cases(decision, blocker.ways)) {
        for (std::size_t i = 0; i < std::min(missing.values.size(), kMostOfACase); ++i)
            wanted.push_back(encoding->of(missing.values[i]));
    }
    return wanted;
}

/// The value that the operand `given` must have for the branch to go its missing way.
std::optional<std::uint64_t> turning_value(const Blocker& blocker, const Decision& decision,
                                           unsigned bits, std::size_t given, std::uint64_t other) {
    const bool must_be_taken = blocker.ways.front().edge == nullptr;
    const auto turns = [&](std::uint64_t value) {
        return is_taken_after(decision.decode(0).opcode, given == 0 ? value : other,
                              given == 0 ? other : value, bits) == must_be_taken;
    };
    // If any other value would do, none is worth naming.
    if (turns(other + 1) && turns(other - 1)) return std::nullopt;
    for (const std::uint64_t value : {other, other + 1, other - 1}) {
        if (turns(value)) return value & (UINT64_MAX >> (64 - bits));
    }
    return std::nullopt;
}

std::vector<Bytes> wanted_numbers(const Blocker& blocker, const Decision& decision,
                                  std::size_t step, const Evidence& evidence) {
    const Decoded compare = decision.decode(step);
    if (compare.mnemonic != ZYDIS_MNEMONIC_CMP && compare.mnemonic != ZYDIS_MNEMONIC_SUB) return {};
    const auto turning = [&](std::size_t given, std::uint64_t other) {
        return turning_value(blocker, decision, compare.operand_width, given, other);
    };
    const bool has_constant = compare.all_operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    for (std::size_t given = 0; given < (has_constant ? 1 : 2) && evidence.operands.size() == 2;
         ++given) {
        const std::optional<Encoding> encoding = encoding_of(evidence.operands[given], evidence);
        if (!encoding) continue;
        const std::optional<std::uint64_t> value = turning(given, evidence.operands[1 - given]);
        return value ? std::vector<Bytes>{encoding->of(encoding->without_sign(*value))}
                     : std::vector<Bytes>();
    }
    // Where it is not known how the input holds the number, only a rare one is of use.
    constexpr std::int64_t kLeastRare = 0x100;
    const std::int64_t constant = has_constant ? compare.all_operands[1].imm.value.s : 0;
    const std::optional<std::uint64_t> value =
        constant >= kLeastRare || constant <= -kLeastRare ? turning(0, constant) : std::nullopt;
    return value ? std::vector<Bytes>{Encoding{}.of(*value)} : std::vector<Bytes>();
}

/// Whether some inputs take a case that others do not.
bool has_chosen_cases(const Blocker& blocker) {
    std::optional<std::uint32_t> inputs;
    return std::ranges::any_of(blocker.ways, [&](const Way& way) {
        if (way.edge == nullptr) return false;
        return std::exchange(inputs, way.edge->inputs).value_or(way.edge->inputs) !=
               way.edge->inputs;
    });
}

}  // namespace

bool compares_strings(const Decision& decision, const Evidence& evidence) {
    const auto& [first, second] = evidence.called.strings;
    if (!decision.call || first.values.empty()) return false;
    if (callee_name(decision, *decision.call).find("cmp") != std::string_view::npos) return true;
    const auto is_text = [](const SeenValues<Bytes>& seen) {
        return std::ranges::all_of(seen.values, is_readable);
    };
    const auto has_text = [](const SeenValues<Bytes>& seen) {
        return std::ranges::count_if(seen.values, is_readable) * 2 > std::ssize(seen.values);
    };
    return (is_text(first) && has_text(second)) || (is_text(second) && has_text(first));
}

Explanation explain(const Blocker& blocker, const Decision& decision, const Evidence& evidence,
                    AddressRange addresses) {
    Explanation made{.compares_strings = compares_strings(decision, evidence)};
    const SeenOperands& seen = made.compares_strings ? evidence.called : evidence.compared;
    if (evidence.input != kNone) {
        made.input = evidence.input;
        made.first_byte = evidence.bytes.first;
        made.last_byte = evidence.bytes.last;
    }
    if (made.input != kNone || seen.varies[0] || seen.varies[1] || has_chosen_cases(blocker)) {
        made.dependence = Dependence::input;
    } else if (evidence.is_followed && evidence.is_settled) {
        made.dependence = Dependence::setting;
    }

    if (made.compares_strings) {
        made.sides = string_sides(seen);
    } else if (decision.compare) {
        made.sides = number_sides(decision, *decision.compare, evidence, addresses);
    }
    if (made.dependence != Dependence::input) return made;
    if (made.compares_strings) {
        made.wanted = wanted_strings(evidence);
    } else if (decision.has_table()) {
        made.wanted = wanted_cases(blocker, decision, evidence);
    } else if (decision.compare) {
        made.wanted = wanted_numbers(blocker, decision, *decision.compare, evidence);
    }
    return made;
}

}  // namespace branchfuzz
