#include "engine/cause/subject.h"

#include <cstring>

#include "engine/crash/culprit.h"

namespace branchfuzz {
namespace {

using Subject = Cause::Subject;
using Control = Cause::Control;

constexpr int kRcx = 1;
constexpr int kRdx = 2;
constexpr int kRsi = 6;
constexpr int kRdi = 7;

Culprit culprit_now(History& history) {
    const ThreadView thread = history.running_thread();
    return {history.read(thread.pc, ZYDIS_MAX_INSTRUCTION_LENGTH), thread.pc, thread.registers,
            thread.fs_base};
}

std::optional<std::uint64_t> word_at(History& history, const Culprit::Access& access) {
    std::uint64_t word = 0;
    const Bytes bytes = access.address && access.size <= sizeof word
                            ? history.read(*access.address, access.size)
                            : Bytes{};
    if (bytes.empty()) return std::nullopt;
    std::memcpy(&word, bytes.data(), bytes.size());
    return word;
}

FlowRecord record_of(const Culprit::Access& access) {
    return {access.address.value_or(0), 0,
            FlowRecord::pack(access.writes ? FlowRecord::Kind::store : FlowRecord::Kind::load,
                             access.size)};
}

std::vector<FlowRecord> records_of(const Culprit& culprit) {
    std::vector<FlowRecord> records;
    for (const Culprit::Access& access : culprit.accesses()) records.push_back(record_of(access));
    return records;
}

SubjectChoice follow_access(const Culprit& culprit, const Culprit::Access& access,
                            BackwardSlice& slice) {
    const Decoded& decoded = culprit.decoded();
    if (access.writes) slice.follow_written_by_next(records_of(culprit), record_of(access));
    const ZydisDecodedOperandMem& address = decoded.all_operands[access.operand].mem;
    for (const ZydisRegister name : {address.base, address.index}) {
        if (general_number(name) >= 0) slice.follow_registers(1U << general_number(name));
    }
    return {Subject::address, access.writes ? Control::write_address : Control::read_address,
            access.address};
}

/// A function of the C library, or a system call, has been given a pointer and perhaps a size.
SubjectChoice follow_arguments(const MemoryError& error, const ThreadView& thread,
                               BackwardSlice& slice) {
    const auto distance = [&](int number) {
        const std::uint64_t value = thread.registers[number];
        return std::max(value, error.address) - std::min(value, error.address);
    };
    const bool is_request = error.kind == MemoryError::Kind::negative_size;
    if (!is_request)
        slice.follow_registers(1U << std::ranges::min({kRdi, kRsi, kRdx}, {}, distance));
    for (const int number : {kRdx, kRsi, kRdi}) {
        if (error.size == 0 || thread.registers[number] != error.size) continue;
        slice.follow_registers(1U << number);
        break;
    }
    if (is_request) return {Subject::index, {}, error.size};
    return {Subject::address, error.writes ? Control::write_address : Control::read_address,
            error.address};
}

std::optional<SubjectChoice> follow_instruction(History& history, const Crash& crash,
                                                BackwardSlice& slice) {
    const Culprit culprit = culprit_now(history);
    const Decoded& decoded = culprit.decoded();
    const bool divides =
        decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV;
    const bool is_refused = crash.code == SI_KERNEL;
    const std::optional<Culprit::Access> access =
        is_refused ? culprit.refused_access()
                   : culprit.access_at(crash.signal == kMemoryErrorSignal
                                           ? crash.memory.address
                                           : static_cast<std::uint64_t>(crash.fault_address));
    if (divides ? crash.signal != SIGSEGV && crash.signal != SIGBUS &&
                      crash.signal != kMemoryErrorSignal
                : !access && is_refused && decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
        slice.follow_subject_of_next(records_of(culprit));
        const std::vector<std::uint64_t> values = operand_values(history);
        const std::optional<std::uint64_t> value = decoded.mnemonic == ZYDIS_MNEMONIC_RET
                                                       ? word_at(history, culprit.accesses().at(0))
                                                   : values.empty() ? std::nullopt
                                                                    : std::optional(values[0]);
        return divides ? SubjectChoice{Subject::divisor, Control::divisor, value}
                       : SubjectChoice{Subject::target, Control::next_instruction, value};
    }
    if (!access) return std::nullopt;
    const SubjectChoice choice = follow_access(culprit, *access, slice);
    // How far it has run depends on how much it was to move.
    if (decoded.meta.category == ZYDIS_CATEGORY_STRINGOP &&
        (decoded.attributes & ZYDIS_ATTRIB_HAS_REP) != 0)
        slice.follow_registers(1U << kRcx);
    return choice;
}

SubjectChoice choice_for_check(const CrashRecord& record) {
    // If several threads have panicked, the test is the last one's.
    const std::size_t last = record.standard_error.rfind("panicked at");
    const auto says = [&](std::string_view words) {
        return record.standard_error.find(words, last != std::string::npos ? last : 0) !=
               std::string::npos;
    };
    if (record.verdict.title == "smashed return address")
        return {Subject::canary, Control::written_value};
    if (says("divide by zero") || says("divisor of zero"))
        return {Subject::divisor, Control::divisor};
    const bool is_index = says("index out of bounds") || says("out of range for slice");
    return {is_index ? Subject::index : Subject::check};
}

}  // namespace

bool is_panic_of_fault(const CrashRecord& record) {
    return record.outcome.crash.signal == kPanicSignal &&
           record.standard_error.find("\n[signal SIG") != std::string::npos;
}

Location sized_call_of(const CrashRecord& record, CodeGuide& guide) {
    constexpr std::array<std::string_view, 7> kNames{"memcpy", "memmove", "mempcpy", "memset",
                                                     "memcmp", "strncpy", "stpncpy"};
    if (record.ending.stack.empty() || record.ending.stack.front().site.is_outside()) return {};
    const StackFrame& frame = record.ending.stack.front();
    const std::string callee = guide.callee_of(frame);
    const bool is_sized = std::ranges::any_of(kNames, [&](std::string_view name) {
        return callee == name || callee.starts_with(fmt::format("__{}_", name));
    });
    return is_sized ? frame.site : Location{};
}

SubjectChoice choose_size(const CrashRecord& record, std::uint64_t call, BackwardSlice& slice) {
    slice.follow_registers_at(call, 1U << kRdx);
    // A fortified function has refused to write.
    if (!record.outcome.crash.is_fault) return {Subject::index};
    return {Subject::address,
            record.verdict.access == "write" ? Control::write_address : Control::read_address};
}

std::vector<std::uint64_t> operand_values(History& history) {
    const Culprit culprit = culprit_now(history);
    const Decoded& decoded = culprit.decoded();
    std::vector<std::uint64_t> values;
    for (const ZydisDecodedOperand& operand :
         decoded.operands().first(decoded.operand_count_visible)) {
        std::optional<std::uint64_t> value;
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
            value = culprit.value_of(operand.reg.value);
        if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            value = operand.imm.value.u & UINT64_MAX >> (64 - decoded.operand_width);
        if (is_accessed(operand)) value = word_at(history, culprit.accesses().front());
        if (!value) return {};
        values.push_back(*value);
    }
    return values;
}

std::optional<SubjectChoice> choose_subject(const CauseRequest& request, History& history,
                                            BackwardSlice& slice) {
    const CrashRecord& record = request.record;
    const Crash& crash = history.outcome().crash;
    if (!request.failed_check.is_outside() && !is_panic_of_fault(record)) {
        slice.follow_subject_at(history.address_of(request.failed_check));
        return choice_for_check(record);
    }
    if (record.verdict.detail.starts_with("a return into the wrong code") || crash.wild_pc) {
        slice.follow_subject_at(crash.wild_pc ? 0 : history.address_of(record.places.at(0)));
        return SubjectChoice{Subject::target, Control::next_instruction};
    }
    if (!crash.memory.callee.empty())
        return follow_arguments(crash.memory, history.running_thread(), slice);
    if (crash.stack_overflow) {
        slice.follow_registers(1U << abi::kStackPointer);
        return SubjectChoice{Subject::address, Control::write_address,
                             static_cast<std::uint64_t>(crash.fault_address)};
    }
    return follow_instruction(history, crash, slice);
}

}  // namespace branchfuzz
