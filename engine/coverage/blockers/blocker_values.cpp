#include "engine/coverage/blockers/blocker_values.h"

#include <fmt/core.h>

#include <bit>

#include "engine/edit/patch.h"
#include "engine/edit/token_line.h"

namespace branchfuzz {
namespace {

constexpr const char* kSecret = "a variable's value";

bool is_readable(const Bytes& text) {
    return !text.empty() && std::ranges::all_of(text, [](std::uint8_t each) {
        return (each >= ' ' && each <= '~') || each == '\n' || each == '\r' || each == '\t';
    });
}

/// With more bytes than the form has, if the value needs them.
Bytes written(std::uint64_t value, Encoding form = {1, false}) {
    form.size = std::max<std::size_t>(form.size, (std::bit_width(value) + 7) / 8);
    return form.write(value);
}

/// Undoes the extension of a negative number of `size` bytes to 32 or 64 bits.
std::uint64_t without_sign(std::uint64_t value, std::size_t size) {
    if (size >= sizeof value) return value;
    const std::uint64_t low = value & ((std::uint64_t{1} << (size * 8)) - 1);
    const std::uint64_t extended = low | UINT64_MAX << ((size * 8) - 1);
    return value == extended || value == (extended & UINT32_MAX) ? low : value;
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

std::vector<Explanation::Side> string_sides(const SeenOperands& seen, const HiddenValues& hidden) {
    std::vector<Explanation::Side> sides{{"first argument"}, {"second argument"}};
    for (const std::size_t side : {0, 1}) {
        for (const Bytes& value : seen.strings[side].values)
            sides[side].values.push_back(hidden.is_secret(value) ? kSecret : token_line(value));
        sides[side].has_more = seen.strings[side].has_more;
    }
    return sides;
}

std::vector<Explanation::Side> number_sides(const Decision& decision, std::size_t compare,
                                            const Evidence& evidence, const HiddenValues& hidden) {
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
        const auto is_address = [&](std::uint64_t value) {
            return hidden.addresses.holds(value, width);
        };
        // Addresses differ from run to run, and tell nothing.
        if (evidence.content.empty() && std::erase_if(seen.values, is_address) != 0) {
            side.values.emplace_back("an address");
            seen.has_more = false;
        }
        if (is_switch) {
            for (std::uint64_t& value : seen.values) value = case_value(decision, value);
        }
        std::ranges::sort(seen.values);
        for (const std::uint64_t value : seen.values)
            side.values.push_back(hidden.is_secret(written(value)) ? kSecret : value_text(value));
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

/// The forms in which the bytes that feed the compare are `value` itself. For a zero that is both.
std::vector<Encoding> forms_of(std::uint64_t value, const Evidence& evidence) {
    std::vector<Encoding> forms;
    if (evidence.content.empty() || evidence.content.size() > sizeof value) return forms;
    for (const bool is_big_endian : {false, true}) {
        const Encoding form{evidence.content.size(), is_big_endian};
        if (written(without_sign(value, form.size), form) == evidence.content)
            forms.push_back(form);
    }
    return forms;
}

/// Adds `value` in each of the forms, if those bytes can hold it.
void add_wanted(std::uint64_t value, std::span<const Encoding> forms, const Evidence& evidence,
                std::vector<Bytes>& wanted) {
    for (const Encoding& form : forms) {
        Bytes bytes = written(without_sign(value, form.size), form);
        const bool fits = bytes.size() == form.size || (evidence.is_at_end && !form.is_big_endian);
        if (fits && std::ranges::count(wanted, bytes) == 0) wanted.push_back(std::move(bytes));
    }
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
    std::vector<Bytes> wanted;
    if (evidence.operands.empty()) return wanted;
    const std::vector<Encoding> forms =
        forms_of(case_value(decision, evidence.operands[0]), evidence);
    for (const MissingCase& missing : find_missing_cases(decision, blocker.ways)) {
        for (std::size_t i = 0; i < std::min(missing.values.size(), kMostOfACase); ++i)
            add_wanted(missing.values[i], forms, evidence, wanted);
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
        const std::vector<Encoding> forms = forms_of(evidence.operands[given], evidence);
        if (forms.empty()) continue;
        std::vector<Bytes> wanted;
        if (const std::optional<std::uint64_t> value = turning(given, evidence.operands[1 - given]))
            add_wanted(*value, forms, evidence, wanted);
        return wanted;
    }
    // It is not known how the input holds the number, or it was seen to be computed. Then only a
    // rare constant may be of use.
    const std::int64_t least_rare = evidence.is_followed ? 1 << 24 : 1 << 8;
    const std::int64_t constant = has_constant ? compare.all_operands[1].imm.value.s : 0;
    const std::optional<std::uint64_t> value =
        constant >= least_rare || constant <= -least_rare ? turning(0, constant) : std::nullopt;
    return value ? std::vector<Bytes>{written(*value)} : std::vector<Bytes>();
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

bool HiddenValues::is_secret(ByteView value) const {
    constexpr std::size_t kShortest = 4;
    const std::string_view text = as_text(value);
    return std::ranges::any_of(secrets, [&](std::string_view secret) {
        return std::min(text.size(), secret.size()) >= kShortest &&
               (secret.find(text) != std::string_view::npos ||
                text.find(secret.substr(0, 2 * kShortest)) != std::string_view::npos);
    });
}

bool compares_strings(const Evidence& evidence) {
    const auto& [first, second] = evidence.called.strings;
    if (first.values.empty()) return false;
    if (evidence.callee.kind != Callee::Kind::may_compare)
        return evidence.callee.kind == Callee::Kind::compares;
    const auto is_text = [](const SeenValues<Bytes>& seen) {
        return std::ranges::all_of(seen.values, is_readable);
    };
    const auto has_text = [](const SeenValues<Bytes>& seen) {
        return std::ranges::count_if(seen.values, is_readable) * 2 > std::ssize(seen.values);
    };
    return (is_text(first) && has_text(second)) || (is_text(second) && has_text(first));
}

Explanation explain(const Blocker& blocker, const Decision& decision, const Evidence& evidence,
                    const HiddenValues& hidden) {
    Explanation made{.compares_strings = compares_strings(evidence)};
    const SeenOperands& seen = made.compares_strings ? evidence.called : evidence.compared;
    if (evidence.input != kNone) {
        made.input = evidence.input;
        made.first_byte = evidence.bytes.first;
        made.last_byte = evidence.bytes.last;
        // The C library reads a whole vector, however short the strings are.
        for (const SeenValues<Bytes>& side : seen.strings) {
            if (side.values.empty()) continue;
            const std::size_t longest = std::ranges::max(side.values, {}, &Bytes::size).size();
            made.last_byte = std::min<std::size_t>(
                made.last_byte, made.first_byte + std::max<std::size_t>(longest, 1) - 1);
        }
    }
    if (made.input != kNone || seen.varies[0] || seen.varies[1] || has_chosen_cases(blocker)) {
        made.dependence = Dependence::input;
    } else if (evidence.is_followed && evidence.is_settled) {
        made.dependence = Dependence::setting;
    }

    if (made.compares_strings) {
        made.sides = string_sides(seen, hidden);
    } else if (decision.compare) {
        made.sides = number_sides(decision, *decision.compare, evidence, hidden);
    }
    if (made.dependence != Dependence::input) return made;
    if (made.compares_strings) {
        made.wanted = wanted_strings(evidence);
    } else if (decision.has_table()) {
        made.wanted = wanted_cases(blocker, decision, evidence);
    } else if (decision.compare) {
        made.wanted = wanted_numbers(blocker, decision, *decision.compare, evidence);
    }
    std::erase_if(made.wanted, [&](const Bytes& value) { return hidden.is_secret(value); });
    return made;
}

}  // namespace branchfuzz
