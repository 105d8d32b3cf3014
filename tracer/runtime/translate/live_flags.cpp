#include "tracer/runtime/translate/live_flags.h"

#include "tracer/runtime/translate/instruction.h"

namespace branchfuzz::runtime {

bool may_change_flags(const Region& region, Address pc) {
    constexpr int kLookAhead = 24;
    std::uint16_t at_risk = 0x8d4;  // OF, SF, ZF, AF and PF
    for (int i = 0; i < kLookAhead && !region.changeable && region.key.range.contains(pc); ++i) {
        const Instruction instruction = decode_instruction(pc, region.source_of(pc));
        if ((instruction.flags_read & at_risk) != 0) return false;
        if (instruction.kind == Instruction::Kind::plain) {
            at_risk &= ~instruction.flags_written;
            if (at_risk == 0) return true;
            pc = instruction.next();
        } else if (instruction.kind == Instruction::Kind::jump ||
                   instruction.kind == Instruction::Kind::call) {
            pc = instruction.target;
        } else {
            return false;
        }
    }
    return false;
}

}  // namespace branchfuzz::runtime
