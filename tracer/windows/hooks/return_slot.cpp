#include "tracer/windows/hooks/return_slot.h"

#include <windows.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

extern "C" const IMAGE_DOS_HEADER __ImageBase;

namespace branchfuzz::hooks {
namespace {

struct UnwindInfo {
    std::uint8_t version : 3;
    std::uint8_t flags : 5;
    std::uint8_t prologue_size;
    std::uint8_t code_count;
    std::uint8_t frame_register : 4;
    std::uint8_t frame_offset : 4;
};

struct UnwindCode {
    enum Operation : std::uint8_t { push, large_allocation, small_allocation, set_frame };

    /// Some operations have operands in the places of the next codes.
    [[nodiscard]] int places() const {
        constexpr std::array<std::uint8_t, 16> kPlaces{1, 2, 1, 1, 2, 3, 1, 1,
                                                       2, 3, 1, 1, 1, 1, 1, 1};
        return kPlaces[operation] + (operation == large_allocation && detail != 0 ? 1 : 0);
    }
    [[nodiscard]] int operand(int index) const {
        return reinterpret_cast<const std::uint16_t*>(this)[1 + index];
    }

    /// Where its instruction ends, from the function's start.
    std::uint8_t end;
    std::uint8_t operation : 4;
    std::uint8_t detail : 4;
};

/// For one call of the hook. It fits a word, so threads share a cache of them without a lock.
struct alignas(8) Rule {
    std::uint32_t site;
    std::int32_t distance : 31;
    std::uint32_t is_from_frame : 1;
};

std::array<std::atomic<Rule>, 4096> known_rules;

std::uint64_t image_base() {
    return reinterpret_cast<std::uintptr_t>(&__ImageBase);
}

template <typename T>
const T* in_image(std::uint32_t offset) {
    return reinterpret_cast<const T*>(image_base() + offset);
}

/// RtlLookupFunctionEntry would do, but Windows' code may use AVX.
const RUNTIME_FUNCTION* function_at(std::uint32_t offset) {
    const IMAGE_DATA_DIRECTORY& directory =
        in_image<IMAGE_NT_HEADERS64>(__ImageBase.e_lfanew)
            ->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_EXCEPTION];
    const std::span table(in_image<RUNTIME_FUNCTION>(directory.VirtualAddress),
                          directory.Size / sizeof(RUNTIME_FUNCTION));
    const auto found = std::ranges::upper_bound(table, offset, {}, &RUNTIME_FUNCTION::EndAddress);
    return found != table.end() && found->BeginAddress <= offset ? &*found : nullptr;
}

void undo(const UnwindInfo& info, const UnwindCode& code, Rule& rule) {
    constexpr int kRbp = 5;
    if (code.operation == UnwindCode::push) {
        rule.distance += 8;
    } else if (code.operation == UnwindCode::small_allocation) {
        rule.distance += code.detail * 8 + 8;
    } else if (code.operation == UnwindCode::large_allocation) {
        rule.distance +=
            code.detail == 0 ? code.operand(0) * 8 : code.operand(0) | code.operand(1) << 16;
    } else if (code.operation == UnwindCode::set_frame && info.frame_register == kRbp) {
        rule = {rule.site, -16 * info.frame_offset, 1};
    }
}

Rule rule_for(std::uint32_t site) {
    Rule rule{site, 0, 0};
    const RUNTIME_FUNCTION* function = function_at(site - 1);
    std::uint32_t reached = function != nullptr ? site - function->BeginAddress : 0;
    while (function != nullptr) {
        const auto& info = *in_image<UnwindInfo>(function->UnwindData);
        const auto* const codes = reinterpret_cast<const UnwindCode*>(&info + 1);
        for (int i = 0; i < info.code_count; i += codes[i].places()) {
            if (codes[i].end <= reached) undo(info, codes[i], rule);
        }
        // A part of a function goes on from the whole prologue of the part before.
        const UnwindCode* const after_codes = codes + (info.code_count + 1) / 2 * 2;
        function = (info.flags & UNW_FLAG_CHAININFO) != 0
                       ? reinterpret_cast<const RUNTIME_FUNCTION*>(after_codes)
                       : nullptr;
        reached = UINT32_MAX;
    }
    return rule;
}

}  // namespace

const std::uint64_t* return_slot(const std::uint64_t* stack, std::uint64_t frame) {
    const auto site = static_cast<std::uint32_t>(*stack - image_base());
    std::atomic<Rule>& known = known_rules[site / 16 % known_rules.size()];
    Rule rule = known.load(std::memory_order_relaxed);
    if (rule.site != site) {
        rule = rule_for(site);
        known.store(rule, std::memory_order_relaxed);
    }
    const std::uint64_t start =
        rule.is_from_frame != 0 ? frame : reinterpret_cast<std::uintptr_t>(stack + 1);
    return reinterpret_cast<const std::uint64_t*>(start + rule.distance);
}

}  // namespace branchfuzz::hooks
