#include "tracer/image/code_walk.h"

#include <Zydis/Zydis.h>

namespace branchfuzz {
namespace {

bool decode_at(const ElfImage& image, std::uint32_t offset, ZydisDecodedInstruction& decoded) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    const ByteView code = image.code_at(offset);
    return !code.empty() && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                &decoder, nullptr, code.data(), code.size(), &decoded));
}

bool enters_kernel_or_goes_far(const ZydisDecodedInstruction& decoded) {
    return decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
           decoded.mnemonic == ZYDIS_MNEMONIC_SYSENTER || decoded.mnemonic == ZYDIS_MNEMONIC_INT3 ||
           decoded.mnemonic == ZYDIS_MNEMONIC_IRETQ;
}

std::optional<BranchKind> kind_of(const ZydisDecodedInstruction& decoded) {
    if (enters_kernel_or_goes_far(decoded)) return std::nullopt;
    const bool direct = decoded.raw.imm[0].is_relative != 0;
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_JMP: return direct ? BranchKind::jump : BranchKind::indirect_jump;
        case ZYDIS_MNEMONIC_CALL: return direct ? BranchKind::call : BranchKind::indirect_call;
        case ZYDIS_MNEMONIC_RET: return BranchKind::ret;
        case ZYDIS_MNEMONIC_XBEGIN: return std::nullopt;
        default: return direct ? std::optional(BranchKind::taken) : std::nullopt;
    }
}

}  // namespace

std::optional<BranchShape> branch_at(const ElfImage& image, std::uint32_t offset) {
    ZydisDecodedInstruction decoded;
    const std::optional<BranchKind> kind =
        decode_at(image, offset, decoded) ? kind_of(decoded) : std::nullopt;
    if (!kind) return std::nullopt;
    return BranchShape{*kind, decoded.length};
}

FlowStop walk_to_stop(const ElfImage& image, std::uint32_t offset) {
    using Kind = FlowStop::Kind;
    constexpr int kMostDirectBranches = 4096;
    ZydisDecodedInstruction decoded;
    for (int branches = 0; branches < kMostDirectBranches && decode_at(image, offset, decoded);) {
        if (enters_kernel_or_goes_far(decoded)) break;
        const std::uint32_t next = offset + decoded.length;
        const auto target = static_cast<std::uint32_t>(next + decoded.raw.imm[0].value.s);
        const std::optional<BranchKind> kind = kind_of(decoded);
        if (kind == BranchKind::taken) return {Kind::conditional, offset, next, target};
        if (kind == BranchKind::ret) return {Kind::ret, offset};
        if (kind == BranchKind::indirect_jump || kind == BranchKind::indirect_call)
            return {Kind::indirect, offset};
        if (kind) ++branches;
        offset = kind ? target : next;
    }
    return {Kind::other, offset};
}

}  // namespace branchfuzz
