#include "tracer/runtime/kernel/process/bpf.h"

#include <array>
#include <bit>

namespace branchfuzz::runtime {
namespace {

/// `after` is how many instructions follow it.
bool is_valid(const sock_filter& instruction, std::size_t after) {
    const std::uint32_t k = instruction.k;
    const unsigned operation = BPF_OP(instruction.code);
    switch (instruction.code) {
        case BPF_LD | BPF_W | BPF_ABS: return k < sizeof(seccomp_data) && k % 4 == 0;
        case BPF_LD | BPF_MEM:
        case BPF_LDX | BPF_MEM:
        case BPF_ST:
        case BPF_STX: return k < BPF_MEMWORDS;
        case BPF_LD | BPF_W | BPF_LEN:
        case BPF_LDX | BPF_W | BPF_LEN:
        case BPF_LD | BPF_IMM:
        case BPF_LDX | BPF_IMM:
        case BPF_RET | BPF_K:
        case BPF_RET | BPF_A:
        case BPF_MISC | BPF_TAX:
        case BPF_MISC | BPF_TXA: return true;
        case BPF_ALU | BPF_DIV | BPF_K: return k != 0;
        case BPF_ALU | BPF_LSH | BPF_K:
        case BPF_ALU | BPF_RSH | BPF_K: return k < 32;
        case BPF_ALU | BPF_NEG | BPF_X:
        case BPF_JMP | BPF_JA | BPF_X: return false;
        case BPF_JMP | BPF_JA: return k < after;
        default: break;
    }
    if (instruction.code > 0xff) return false;
    if (BPF_CLASS(instruction.code) == BPF_ALU) return operation <= BPF_XOR && operation != BPF_MOD;
    return BPF_CLASS(instruction.code) == BPF_JMP && operation <= BPF_JSET &&
           instruction.jt < after && instruction.jf < after;
}

std::uint32_t calculate(unsigned operation, std::uint32_t a, std::uint32_t b) {
    switch (operation) {
        case BPF_ADD: return a + b;
        case BPF_SUB: return a - b;
        case BPF_MUL: return a * b;
        case BPF_DIV: return a / b;
        case BPF_OR: return a | b;
        case BPF_AND: return a & b;
        case BPF_LSH: return a << (b % 32);
        case BPF_RSH: return a >> (b % 32);
        case BPF_NEG: return -a;
        default: return a ^ b;
    }
}

/// How many instructions a jump skips.
std::uint32_t distance_of(const sock_filter& jump, std::uint32_t a, std::uint32_t b) {
    switch (BPF_OP(jump.code)) {
        case BPF_JA: return jump.k;
        case BPF_JEQ: return a == b ? jump.jt : jump.jf;
        case BPF_JGT: return a > b ? jump.jt : jump.jf;
        case BPF_JGE: return a >= b ? jump.jt : jump.jf;
        default: return (a & b) != 0 ? jump.jt : jump.jf;
    }
}

}  // namespace

bool is_valid_filter(std::span<const sock_filter> code) {
    for (std::size_t i = 0; i < code.size(); ++i) {
        if (!is_valid(code[i], code.size() - i - 1)) return false;
    }
    return !code.empty() && BPF_CLASS(code.back().code) == BPF_RET;
}

std::uint32_t run_filter(std::span<const sock_filter> code, const seccomp_data& data) {
    const auto words = std::bit_cast<std::array<std::uint32_t, sizeof data / 4>>(data);
    std::array<std::uint32_t, BPF_MEMWORDS> memory{};
    const auto load = [&](const sock_filter& instruction) -> std::uint32_t {
        switch (BPF_MODE(instruction.code)) {
            case BPF_ABS: return words[instruction.k / 4];
            case BPF_MEM: return memory[instruction.k];
            case BPF_LEN: return sizeof data;
            default: return instruction.k;
        }
    };
    std::uint32_t a = 0;
    std::uint32_t x = 0;
    for (std::size_t next = 0;; ++next) {
        const sock_filter& instruction = code[next];
        const std::uint32_t operand = BPF_SRC(instruction.code) == BPF_X ? x : instruction.k;
        switch (BPF_CLASS(instruction.code)) {
            case BPF_LD: a = load(instruction); break;
            case BPF_LDX: x = load(instruction); break;
            case BPF_ST: memory[instruction.k] = a; break;
            case BPF_STX: memory[instruction.k] = x; break;
            case BPF_ALU:
                if (BPF_OP(instruction.code) == BPF_DIV && operand == 0) return 0;
                a = calculate(BPF_OP(instruction.code), a, operand);
                break;
            case BPF_JMP: next += distance_of(instruction, a, operand); break;
            case BPF_RET: return BPF_RVAL(instruction.code) == BPF_A ? a : instruction.k;
            default: BPF_MISCOP(instruction.code) == BPF_TAX ? x = a : a = x; break;
        }
    }
}

}  // namespace branchfuzz::runtime
