/// Where the memory checker's heap and its shadow lie.
///
/// The heap is within one aligned window of 4 GiB. Each of its bytes has a *shade*, at kShadow plus
/// the low half of its address. So translated code finds a shade with one LEA, and needs no test of
/// where the address is until the shade is not 0. All of the shadow is mapped, and most of it is
/// only the zero page.
#pragma once

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

constexpr Address kHeapWindow = Address{HEAP_WINDOW_TAG} << 32;
constexpr std::uint64_t kWindowSize = std::uint64_t{1} << 32;

/// The largest displacement that an instruction can hold, less room for a wide access.
constexpr Address kShadow = SHADOW_START;
constexpr std::uint64_t kShadowSize = kWindowSize + abi::kPageSize;

/// At least so many bytes between two blocks are forbidden. No access is wider.
constexpr std::uint64_t kRedZone = 64;

enum class Shade : std::uint8_t {
    initialised = 0,
    /// Nothing has been seen to write it, so it should hold kFreshByte.
    fresh = 1,
    /// It is uninitialised, whatever it holds.
    undefined = 2,
    /// It is in a red zone, or in a freed block.
    forbidden = 0x80,
};

constexpr bool is_in_heap_window(Address address) {
    return address - kHeapWindow < kWindowSize;
}

inline Shade* shade_of(Address address) {
    return reinterpret_cast<Shade*>(kShadow + static_cast<std::uint32_t>(address));
}

/// Code to be copied to the start of a routine of the C library. It sets ZF if the routine will
/// touch only a few bytes of the heap, and none with a shade. It changes rax, r10, r11, xmm0 and
/// xmm1.
struct QuickLook {
    std::uint8_t size;
    std::array<std::uint8_t, 255> code;
};

// Defined in quick_looks.S. The last is for routines whose third argument is a size.
extern "C" const QuickLook look_at_one_string;
extern "C" const QuickLook look_at_two_strings;
extern "C" const QuickLook look_at_two_ranges;

}  // namespace branchfuzz::runtime
