#include "tracer/decode/step_counts.h"

#include <emmintrin.h>

#include <bit>
#include <utility>

namespace branchfuzz {
namespace {

// NOLINTBEGIN(portability-simd-intrinsics): every x86-64 CPU has SSE2
__m128i load(const void* at) {
    return _mm_loadu_si128(static_cast<const __m128i*>(at));
}

/// A bit for each of 16 bytes that is not zero.
unsigned nonzero_bytes(__m128i bytes) {
    return _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) ^ 0xffff;
}

/// The same for 16 counts. Packing saturates, and so turns no other number into zero.
unsigned nonzero_counts(const std::uint32_t* counts) {
    return nonzero_bytes(_mm_packs_epi16(_mm_packs_epi32(load(counts), load(counts + 4)),
                                         _mm_packs_epi32(load(counts + 8), load(counts + 12))));
}
// NOLINTEND(portability-simd-intrinsics)

template <typename Visit>
void for_each_bit(unsigned bits, Visit visit) {
    for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

}  // namespace

void StepCounts::settle(int sign) {
    const FlowGraph::Path* const paths = graph_.paths().data();
    std::uint32_t* const slots = tally_.slots();
    const auto settle_line = [&](std::size_t line) {
        marks_[line] = Cursor::Mark::clear;
        const std::size_t first = line * kLine;
        for_each_bit(nonzero_counts(&counts_[first]), [&](std::size_t i) {
            const std::uint32_t count = std::exchange(counts_[first + i], 0) * sign;
#pragma GCC unroll 8
            for (const std::uint32_t slot : paths[first + i].slots) slots[slot] += count;
        });
    };
    for (std::size_t first = 0; first < marks_.size(); first += kLine)
        for_each_bit(nonzero_bytes(load(&marks_[first])),
                     [&](std::size_t i) { settle_line(first + i); });
    for (const std::uint32_t slot : retracted_) slots[slot] -= sign;
    retracted_.clear();
}

void StepCounts::grow() {
    marks_.resize(((graph_.paths().size() / (kLine * kLine)) + 1) * kLine);
    counts_.resize(marks_.size() * kLine);
}

}  // namespace branchfuzz
