/// Where the memory checker's heap and its shadow lie.
///
/// The heap is within one aligned window of 4 GiB. Each of its bytes has a *shade*, at kShadow plus
/// the low half of its address. So translated code finds a shade with one LEA, and needs no test of
/// where the address is until the shade is not 0. All of the shadow is mapped, and most of it is
/// only the zero page.
#pragma once

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

constexpr Address kHeapWindow = 0x5000'0000'0000;
constexpr std::uint64_t kWindowSize = std::uint64_t{1} << 32;

/// The largest displacement that an instruction can hold, less room for a wide access.
constexpr Address kShadow = 0x7fff'8000;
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

}  // namespace branchfuzz::runtime
