#include "tracer/image/code_walk.h"

#include <Zydis/Zydis.h>

#include <array>

#include "tracer/image/common_instructions.h"

namespace branchfuzz {
namespace {

using Kind = FlowStop::Kind;

/// In instructions. It bounds the time that a wrong image can cost.
constexpr int kLongestWalk = 1 << 16;

ZydisDecoder make_decoder(ZydisMachineMode mode, ZydisStackWidth width) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, mode, width);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return decoder;
}

const ZydisDecoder& decoder_for(CpuMode mode) {
    static const std::array kDecoders{
        make_decoder(ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64),
        make_decoder(ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32),
        make_decoder(ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16)};
    return kDecoders[static_cast<std::size_t>(mode)];
}

std::optional<Kind> kind_of(const ZydisDecodedInstruction& decoded) {
    if (decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Kind::far;
    const bool direct = decoded.raw.imm[0].is_relative != 0;
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_JMP: return direct ? Kind::jump : Kind::indirect_jump;
        case ZYDIS_MNEMONIC_CALL: return direct ? Kind::call : Kind::indirect_call;
        case ZYDIS_MNEMONIC_RET: return Kind::ret;
        case ZYDIS_MNEMONIC_XBEGIN: return std::nullopt;
        case ZYDIS_MNEMONIC_INT:
        case ZYDIS_MNEMONIC_INT1:
        case ZYDIS_MNEMONIC_INT3:
        case ZYDIS_MNEMONIC_IRET:
        case ZYDIS_MNEMONIC_IRETD:
        case ZYDIS_MNEMONIC_IRETQ:
        case ZYDIS_MNEMONIC_SYSCALL:
        case ZYDIS_MNEMONIC_SYSENTER:
        case ZYDIS_MNEMONIC_SYSEXIT:
        case ZYDIS_MNEMONIC_SYSRET:
        case ZYDIS_MNEMONIC_VMCALL:
        case ZYDIS_MNEMONIC_VMLAUNCH:
        case ZYDIS_MNEMONIC_VMRESUME: return Kind::far;
        default: return direct ? std::optional(Kind::conditional) : std::nullopt;
    }
}

/// Looks at no more than `budget` instructions, and takes them off it.
FlowStop find_stop(const CodeImage& image, std::uint32_t offset, CpuMode mode, int& budget) {
    for (ByteView code = image.code_at(offset); budget-- > 0;) {
        const CommonInstruction common =
            mode == CpuMode::bits64 ? read_common_instruction(code) : CommonInstruction{};
        std::uint32_t next = offset + common.length;
        if (common.stop)
            return {*common.stop, offset, next,
                    static_cast<std::uint32_t>(next + common.immediate(code))};
        if (common.length == 0) {
            ZydisDecodedInstruction decoded;
            if (code.empty() ||
                ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder_for(mode), nullptr, code.data(),
                                                          code.size(), &decoded))) {
                return {Kind::no_code, offset};
            }
            next += decoded.length;
            if (const std::optional<Kind> kind = kind_of(decoded)) {
                return {*kind, offset, next,
                        static_cast<std::uint32_t>(next + decoded.raw.imm[0].value.s)};
            }
        }
        code = code.subspan(next - offset);
        offset = next;
    }
    return {Kind::endless};
}

}  // namespace

bool has_code(const ModuleSet& modules, Location location) {
    return !location.is_outside() &&
           !modules.at(location.module).image.code_at(location.offset).empty();
}

std::optional<BranchShape> shape_of(const FlowStop& stop) {
    const auto length = static_cast<std::uint8_t>(stop.next - stop.at);
    switch (stop.kind) {
        case Kind::conditional: return BranchShape{BranchKind::taken, length};
        case Kind::jump: return BranchShape{BranchKind::jump, length};
        case Kind::call: return BranchShape{BranchKind::call, length};
        case Kind::indirect_jump: return BranchShape{BranchKind::indirect_jump, length};
        case Kind::indirect_call: return BranchShape{BranchKind::indirect_call, length};
        case Kind::ret: return BranchShape{BranchKind::ret, length};
        default: return std::nullopt;
    }
}

std::optional<BranchShape> branch_at(const CodeImage& image, std::uint32_t offset, CpuMode mode) {
    int budget = 1;
    return shape_of(find_stop(image, offset, mode, budget));
}

FlowStop next_stop(const CodeImage& image, std::uint32_t offset, CpuMode mode) {
    int budget = kLongestWalk;
    return find_stop(image, offset, mode, budget);
}

std::optional<BranchShape> call_ending_at(const CodeImage& image, std::uint32_t offset) {
    const auto call_of = [&](std::uint32_t length) {
        const std::optional<BranchShape> shape = branch_at(image, offset - length);
        const bool fits =
            shape && shape->length == length &&
            (shape->kind == BranchKind::call || shape->kind == BranchKind::indirect_call);
        return fits ? shape : std::nullopt;
    };
    // The commonest first, since the end of a long call can read as a short one.
    for (const std::uint32_t length : {5, 6, 2, 3, 4, 7}) {
        const std::optional<BranchShape> call = call_of(length);
        if (!call) continue;
        // The byte before may be a prefix, as in `call r12`. Only the code that leads here tells.
        const std::optional<BranchShape> longer = call_of(length + 1);
        const auto start = longer ? image.function_start(offset - length) : std::nullopt;
        if (!start) return call;
        FlowStop stop = next_stop(image, *start, CpuMode::bits64);
        while (stop.next > stop.at && stop.next < offset)
            stop = next_stop(image, stop.next, CpuMode::bits64);
        return stop.next == offset && stop.at == offset - length - 1 ? longer : call;
    }
    return std::nullopt;
}

FlowStop walk_to_decision(const CodeImage& image, std::uint32_t offset, CpuMode mode,
                          std::vector<std::uint32_t>& returns) {
    const std::size_t known_returns = returns.size();
    int budget = kLongestWalk;
    FlowStop stop = find_stop(image, offset, mode, budget);
    while (stop.kind == Kind::jump || stop.kind == Kind::call) {
        // A call to the next instruction only fetches its address, and nothing returns there.
        if (stop.kind == Kind::call && stop.target != stop.next) returns.push_back(stop.next);
        stop = stop.target == stop.at ? FlowStop{Kind::endless}
                                      : find_stop(image, stop.target, mode, budget);
    }
    if (stop.kind == Kind::endless) returns.resize(known_returns);
    return stop;
}

}  // namespace branchfuzz
