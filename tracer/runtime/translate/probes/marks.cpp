#include "tracer/runtime/translate/probes/marks.h"

#include "tracer/abi/c_library.h"
#include "tracer/runtime/machine/shadow.h"
#include "tracer/serve/module_marks.h"

namespace branchfuzz::runtime {
namespace {

/// Null if the runtime must see every call.
const QuickLook* quick_look_for(const abi::CodeMark& mark) {
    if (mark.kind != abi::CodeMark::Kind::routine) return nullptr;
    const std::string_view name = abi::kRoutineNames[mark.which % abi::kRoutineNames.size()];
    if (name == "strlen" || name == "strchr") return &look_at_one_string;
    if (name == "strcmp") return &look_at_two_strings;
    return name == "memcpy" || name == "memset" || name == "memcmp" ? &look_at_two_ranges : nullptr;
}

}  // namespace

void MarkProbe::emit_before(Spot& spot, const Instruction& instruction) {
    using Kind = abi::CodeMark::Kind;
    abi::Channel& channel = cache_.channel();
    Assembler& out = cache_.hot();
    const abi::Place place = spot.region.file_place_of(instruction.address);
    for (const abi::CodeMark& mark : serve::marks_at(channel, place)) {
        const Exit exit{.kind = Exit::Kind::mark,
                        .unlogged = spot.unlogged,
                        .pc = instruction.address,
                        .slot = static_cast<std::uint32_t>(&mark - channel.marks.all.data())};
        if (mark.kind <= Kind::surveyed) {
            Exit& emitted = linker_.emit_exit(out, exit);
            emitted.resume_at = out.here();
        } else if (mark.kind == Kind::cpp_operator) {
            const bool is_new = mark.which < static_cast<int>(abi::Operator::delete_one);
            out.store(Mem::context(CONTEXT_OPERATORS + (8 * (mark.which % 4))),
                      is_new ? Reg::rsp : Reg::rdi);
        } else if ((mark.kind == Kind::allocator || mark.kind == Kind::routine) && !spot.is_step) {
            emit_heap_call(spot, mark, exit);
        }
    }
}

void MarkProbe::emit_heap_call(Spot& spot, const abi::CodeMark& mark, const Exit& exit) {
    Assembler& out = cache_.hot();
    const QuickLook* const look = quick_look_for(mark);
    JumpField if_plain;
    if (look != nullptr) {
        out.copy({look->code.data(), look->size});
        if_plain = out.jump_if(Assembler::kIfZero);
    }
    // A trace in order, or a journal, must be told of what the runtime does in the function's
    // place.
    const bool is_brief = cache_.channel().settings.execution == abi::Execution::counters;
    Exit& emitted =
        linker_.emit_exit(out, exit, is_brief ? CONTEXT_CALL_BRIEFLY : CONTEXT_ENTER_RUNTIME);
    emitted.kind = Exit::Kind::heap_call;
    const Address way_out = exit.pc - mark.offset + mark.detail;
    if (is_brief && mark.kind == abi::CodeMark::Kind::allocator &&
        spot.region.key.range.contains(way_out)) {
        emitted.return_at = out.here();
        linker_.link(out.jump(), linker_.block_at(spot.region, way_out));
    }
    emitted.resume_at = out.here();
    if (look != nullptr) if_plain.aim(out.here());
}

}  // namespace branchfuzz::runtime
