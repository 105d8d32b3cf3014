#include "tracer/image/code_walk.h"

#include <Zydis/Zydis.h>

namespace branchfuzz {

FlowStop walk_to_stop(const ElfImage& image, std::uint32_t offset) {
    using Kind = FlowStop::Kind;
    constexpr int kMostDirectBranches = 4096;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);

    for (int branches = 0; branches < kMostDirectBranches;) {
        const ByteView code = image.code_at(offset);
        ZydisDecodedInstruction decoded;
        if (code.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                &decoder, nullptr, code.data(), code.size(), &decoded))) {
            break;
        }
        const std::uint32_t next = offset + decoded.length;
        const bool direct = decoded.raw.imm[0].is_relative != 0;
        const auto target = static_cast<std::uint32_t>(next + decoded.raw.imm[0].value.s);
        if (decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) break;
        switch (decoded.mnemonic) {
            case ZYDIS_MNEMONIC_JMP:
            case ZYDIS_MNEMONIC_CALL:
                if (!direct) return {Kind::indirect, offset};
                offset = target;
                ++branches;
                break;
            case ZYDIS_MNEMONIC_RET: return {Kind::ret, offset};
            case ZYDIS_MNEMONIC_SYSCALL:
            case ZYDIS_MNEMONIC_SYSENTER:
            case ZYDIS_MNEMONIC_INT3:
            case ZYDIS_MNEMONIC_IRETQ: return {Kind::other, offset};
            default:
                if (direct && decoded.mnemonic != ZYDIS_MNEMONIC_XBEGIN) {
                    return {Kind::conditional, offset, next, target};
                }
                offset = next;
        }
    }
    return {Kind::other, offset};
}

}  // namespace branchfuzz
