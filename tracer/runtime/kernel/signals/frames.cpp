#include "tracer/runtime/kernel/signals/frames.h"

#include <cerrno>

namespace branchfuzz::runtime {
namespace {

constexpr std::uint64_t kRedZone = 128;
constexpr std::uint64_t kDirectionFlag = 0x400;
constexpr std::uint64_t kUserFlags = 0x40cd5;  // The status flags, DF and AC.
constexpr unsigned kAutoDisarm = 1U << 31;
constexpr std::uint32_t kXsaveMagic = 0x46505853;
constexpr std::uint32_t kXsaveEndMagic = 0x46505845;

/// The word of `VectorState::for_software` in which a frame keeps the protection keys.
constexpr std::size_t kKeysSlot = 11;

/// Linux's rt_sigframe. The vector state lies above it.
struct SignalFrame {
    Address return_address;
    std::uint64_t flags;
    Address link;
    stack_t stack;
    mcontext_t machine;
    std::uint64_t blocked;
    siginfo_t info;
};

bool on_alternate_stack(const stack_t& stack, Address sp) {
    return sp - abi::to_word(stack.ss_sp) - 1 < stack.ss_size;
}

SignalFrame make_frame(Thread& thread, const siginfo_t& info, Address restorer, Address vectors) {
    constexpr std::uint64_t kHasXsaveAndSs = 7;
    constexpr greg_t kUserSegments = 0x002b000000000033;
    const std::uint64_t blocked = thread.signals.saved_mask.value_or(thread.signals.blocked);
    SignalFrame frame{restorer, kHasXsaveAndSs, 0,   describe_alternate_stack(thread),
                      {},       blocked,        info};
    greg_t* const registers = frame.machine.gregs;
    for (std::size_t i = 0; i < kContextSlots.size(); ++i) {
        registers[kContextSlots[i]] = static_cast<greg_t>(thread.registers[i]);
    }
    registers[REG_RIP] = static_cast<greg_t>(thread.pc);
    registers[REG_EFL] = static_cast<greg_t>(thread.flags);
    registers[REG_CSGSFS] = kUserSegments;
    registers[REG_TRAPNO] = static_cast<greg_t>(thread.signals.trap_number);
    registers[REG_ERR] = static_cast<greg_t>(thread.signals.error_code);
    registers[REG_CR2] = reinterpret_cast<greg_t>(info.si_addr);
    frame.machine.fpregs = reinterpret_cast<fpregset_t>(vectors);
    return frame;
}

}  // namespace

stack_t describe_alternate_stack(Thread& thread) {
    stack_t stack = thread.signals.alternate_stack;
    if (on_alternate_stack(stack, thread[Reg::rsp])) stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long set_alternate_stack(Thread& thread, stack_t stack) {
    constexpr std::size_t kSmallest = 2048;
    if (on_alternate_stack(thread.signals.alternate_stack, thread[Reg::rsp])) return -EPERM;
    const unsigned mode = stack.ss_flags & ~kAutoDisarm;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < kSmallest) return -ENOMEM;
    stack.ss_flags &= ~SS_ONSTACK;
    thread.signals.alternate_stack = mode == SS_DISABLE ? stack_t{nullptr, SS_DISABLE, 0} : stack;
    return 0;
}

bool enter_handler(Thread& thread, const siginfo_t& info, const SignalAction& action) {
    stack_t& alternate = thread.signals.alternate_stack;
    const bool switches = (action.flags & SA_ONSTACK) != 0 && alternate.ss_size != 0 &&
                          !on_alternate_stack(alternate, thread[Reg::rsp]);
    const Address top =
        switches ? abi::to_word(alternate.ss_sp) + alternate.ss_size : thread[Reg::rsp] - kRedZone;
    const Address vectors = (top - sizeof(VectorState) - sizeof kXsaveEndMagic) & ~Address{63};
    const Address frame = ((vectors - sizeof(SignalFrame)) & ~Address{15}) - sizeof(Address);
    const bool uses_alternate = switches || on_alternate_stack(alternate, thread[Reg::rsp]);
    if (uses_alternate && !on_alternate_stack(alternate, frame)) return false;

    thread.vectors.for_software = {kXsaveMagic, sizeof(VectorState) + sizeof kXsaveEndMagic,
                                   static_cast<std::uint32_t>(thread.xsave_mask), 0,
                                   sizeof(VectorState)};
    SpareRegisters spare = SpareRegisters::read();
    thread.vectors.for_software[kKeysSlot] = spare.protection_keys;
    if (!write_guest(vectors, thread.vectors) ||
        !write_guest(vectors + sizeof(VectorState), kXsaveEndMagic) ||
        !write_guest(frame, make_frame(thread, info, action.restorer, vectors))) {
        return false;
    }
    if ((alternate.ss_flags & kAutoDisarm) != 0) alternate = {nullptr, SS_DISABLE, 0};

    thread.pc = action.handler;
    thread[Reg::rsp] = frame;
    thread[Reg::rdi] = info.si_signo;
    thread[Reg::rsi] = frame + offsetof(SignalFrame, info);
    thread[Reg::rdx] = frame + offsetof(SignalFrame, flags);
    thread[Reg::rax] = 0;
    thread.flags &= ~kDirectionFlag;
    thread.vectors.reset();
    thread.has_jumped = true;
    // A handler starts with access to the default key alone.
    constexpr std::uint32_t kOnlyFirstKey = 0x55555554;
    spare.protection_keys = kOnlyFirstKey;
    spare.write();
    return true;
}

std::optional<std::uint64_t> leave_handler(Thread& thread) {
    const Address address = thread[Reg::rsp] - sizeof(Address);
    SignalFrame frame{};
    VectorState vectors{};
    vectors.reset();
    if (!read_guest(address, &frame, offsetof(SignalFrame, info))) return std::nullopt;
    if (frame.machine.fpregs != nullptr) {
        if (!read_guest(abi::to_word(frame.machine.fpregs), vectors)) return std::nullopt;
        SpareRegisters spare = SpareRegisters::read();
        spare.protection_keys = vectors.for_software[kKeysSlot] & ~3U;
        spare.write();
    }

    const greg_t* const registers = frame.machine.gregs;
    for (std::size_t i = 0; i < kContextSlots.size(); ++i) {
        thread.registers[i] = registers[kContextSlots[i]];
    }
    thread.pc = registers[REG_RIP];
    thread.flags = (thread.flags & ~kUserFlags) | (registers[REG_EFL] & kUserFlags);
    // XRSTOR faults on reserved bits, and the guest has been able to write anything.
    vectors.present &= thread.xsave_mask;
    vectors.must_be_zero = {};
    vectors.mxcsr &= 0xffff;
    thread.vectors = vectors;
    set_alternate_stack(thread, frame.stack);
    if (thread.handled_crash.frame() == address) thread.handled_crash.forget();
    return frame.blocked;
}

}  // namespace branchfuzz::runtime
