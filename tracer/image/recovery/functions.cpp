#include "tracer/image/recovery/functions.h"

#include <algorithm>
#include <array>

namespace branchfuzz {
namespace {

bool never_returns(std::string_view name) {
    static constexpr auto kNames =
        std::to_array<std::string_view>({"abort",
                                         "exit",
                                         "_exit",
                                         "_Exit",
                                         "quick_exit",
                                         "pthread_exit",
                                         "err",
                                         "errx",
                                         "verr",
                                         "verrx",
                                         "longjmp",
                                         "_longjmp",
                                         "siglongjmp",
                                         "__longjmp_chk",
                                         "__assert_fail",
                                         "__stack_chk_fail",
                                         "__chk_fail",
                                         "__libc_start_main",
                                         "__cxa_throw",
                                         "__cxa_rethrow",
                                         "__cxa_bad_cast",
                                         "__cxa_bad_typeid",
                                         "__cxa_throw_bad_array_new_length",
                                         "_Unwind_Resume",
                                         "_ZSt9terminatev",
                                         "ExitProcess",
                                         "ExitThread",
                                         "_CxxThrowException"});
    return std::ranges::count(kNames, name) != 0 ||
           (name.starts_with("_ZSt") && name.find("__throw_") != std::string_view::npos);
}

void cut_after_imports(CodeMap& map) {
    for (const auto& [index, name] : map.imports) {
        if (never_returns(name)) map.blocks[index].next = kNone;
    }
    for (CodeBlock& block : map.blocks) {
        const auto stub =
            block.flow == Flow::call ? map.imports.find(block.target) : map.imports.end();
        if (stub != map.imports.end() && map.blocks[stub->first].flow == Flow::indirect_jump &&
            never_returns(stub->second)) {
            block.next = kNone;
        }
    }
}

bool has_way_out(const CodeMap& map, const CodeFunction& function) {
    const auto leaves = [&](std::uint32_t to) {
        return to != kNone && (to < function.first_block || to >= function.end_block);
    };
    for (std::uint32_t index = function.first_block; index < function.end_block; ++index) {
        const CodeBlock& block = map.blocks[index];
        const bool is_call = block.flow == Flow::call || block.flow == Flow::indirect_call;
        if (block.flow == Flow::ret || block.flow == Flow::indirect_jump) return true;
        if (!is_call && (leaves(block.target) || leaves(block.next))) return true;
    }
    return false;
}

void cut_after_own_functions(CodeMap& map) {
    std::vector<bool> has_none(map.functions.size());
    for (std::size_t i = 0; i < has_none.size(); ++i)
        has_none[i] = !has_way_out(map, map.functions[i]);
    for (CodeBlock& block : map.blocks) {
        if (block.flow != Flow::call && block.flow != Flow::indirect_call) continue;
        if ((block.target != kNone && has_none[map.blocks[block.target].function]) ||
            (block.next != kNone && map.blocks[block.next].function != block.function)) {
            block.next = kNone;
        }
    }
}

/// The blocks that start a function for certain.
std::vector<bool> find_sure_starts(const CodeMap& map, const Landmarks& landmarks,
                                   const CodeSweep& sweep) {
    std::vector<bool> starts(map.blocks.size());
    const auto add = [&](std::uint32_t offset) {
        const std::uint32_t index = block_holding(map.blocks, offset);
        if (index != kNone && map.blocks[index].code.start == offset) starts[index] = true;
    };
    const auto guess = [&](std::uint32_t offset) {
        if (!landmarks.function_around(offset)) add(offset);
    };
    for (const CodeSweep::Reference& reference : sweep.references()) guess(reference.target);
    for (const auto& [at, slot] : landmarks.slots) guess(slot.target.value_or(kNone));
    for (const auto& [jump, cases] : map.cases) {
        for (const std::uint32_t label : cases) starts[label] = false;
    }
    for (const CodeBlock& block : map.blocks) {
        if (block.flow == Flow::call && block.target != kNone)
            guess(map.blocks[block.target].code.start);
    }
    std::ranges::for_each(landmarks.starts, add);
    return starts;
}

/// The last block before `limit` that the block at `index` leads to, calls aside.
std::uint32_t reach_of(const CodeMap& map, std::uint32_t index, std::uint32_t limit) {
    constexpr std::uint32_t kFunctionAlignment = 16;
    const CodeBlock& block = map.blocks[index];
    std::uint32_t reach = 0;
    const auto add = [&](std::uint32_t to) { reach = to < limit ? std::max(reach, to) : reach; };
    add(block.next);
    // Only a tail call jumps over nothing but padding.
    const bool is_tail_call = block.flow == Flow::jump && block.target == index + 1 &&
                              map.blocks[block.target].code.start % kFunctionAlignment == 0;
    if (block.flow == Flow::conditional || (block.flow == Flow::jump && !is_tail_call))
        add(block.target);
    if (const auto cases = map.cases.find(index); cases != map.cases.end())
        std::ranges::for_each(cases->second, add);
    return reach;
}

void divide(CodeMap& map, const Landmarks& landmarks, const std::vector<bool>& starts) {
    std::uint32_t reach = 0;
    std::uint32_t next_start = 0;
    for (std::uint32_t index = 0; index < map.blocks.size(); ++index) {
        CodeBlock& block = map.blocks[index];
        const std::uint32_t offset = block.code.start;
        const bool is_cut_off =
            index > reach && block.is_counted && !landmarks.function_around(offset);
        if (index == 0 || starts[index] || is_cut_off) {
            map.functions.push_back({.code = block.code, .first_block = index});
            reach = index;
        }
        while (next_start < starts.size() && (next_start <= index || !starts[next_start]))
            ++next_start;
        if (index <= reach) reach = std::max(reach, reach_of(map, index, next_start));
        block.function = static_cast<std::uint32_t>(map.functions.size() - 1);
        map.functions.back().end_block = index + 1;
        map.functions.back().code.end = std::max(map.functions.back().code.end, block.code.end);
    }
}

}  // namespace

void find_functions(CodeMap& map, const Landmarks& landmarks, const CodeSweep& sweep,
                    const Symbols& symbols) {
    cut_after_imports(map);
    divide(map, landmarks, find_sure_starts(map, landmarks, sweep));
    cut_after_own_functions(map);

    for (CodeFunction& function : map.functions) {
        const Symbol* symbol = symbols.function_at(function.code.start);
        if (symbol != nullptr && symbol->offset == function.code.start) function.symbol = symbol;
        function.is_stub = landmarks.is_stub(function.code.start);
    }
    for (CodeBlock& block : map.blocks)
        block.is_counted = block.is_counted && !map.functions[block.function].is_stub;
    for (const CodeSweep::Reference& reference : sweep.references()) {
        const std::uint32_t index = block_holding(map.blocks, reference.at);
        if (index == kNone || block_holding(map.blocks, reference.target) != kNone) continue;
        std::string_view& text = map.functions[map.blocks[index].function].text;
        if (text.empty()) text = text_at(symbols, reference.target);
    }
}

}  // namespace branchfuzz
