#include "engine/feedback/novelty.h"

#include <immintrin.h>

#include <array>

namespace branchfuzz {
namespace {

using Counts = std::span<const std::uint32_t>;
using Seen = std::span<const Buckets>;

bool classify_scalar(Counts counts, Seen seen, std::span<Buckets> out) {
    unsigned news = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
        out[i] = bucket_of(counts[i]);
        news |= out[i] & ~seen[i];
    }
    return news != 0;
}

// The vector kernels narrow counts to bytes and look up each half of a byte. The bucket is the
// greater of the two answers.
template <unsigned Shift>
constexpr std::array<Buckets, 16> kBucketsByNibble = [] {
    std::array<Buckets, 16> table{};
    for (unsigned nibble = 0; nibble < table.size(); ++nibble)
        table[nibble] = bucket_of(nibble << Shift);
    return table;
}();

/// The target has just run on this core, so the counts are in neither its caches nor its TLB, and
/// the CPU does not read ahead across a page.
void prefetch_next_page(const std::uint32_t* counts, std::size_t size) {
    constexpr std::uintptr_t kPage = 4096;
    constexpr std::uintptr_t kLine = 64;
    const auto start = reinterpret_cast<std::uintptr_t>(counts) + kPage;
    for (std::uintptr_t line = 0; line < size * sizeof *counts; line += kLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(start + line));
    }
}

__m128i load_table(const std::array<Buckets, 16>& table) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(table.data()));
}

[[gnu::target("avx2")]] __m256i load_avx2(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

/// Sixteen counts as words, 255 at most, in the order that packing leaves.
[[gnu::target("avx2")]] __m256i narrow_avx2(const std::uint32_t* counts) {
    const __m256i most = _mm256_set1_epi32(255);
    return _mm256_packus_epi32(_mm256_min_epu32(load_avx2(counts), most),
                               _mm256_min_epu32(load_avx2(counts + 8), most));
}

[[gnu::target("avx2")]] bool classify_avx2(Counts counts, Seen seen, std::span<Buckets> out) {
    const __m256i by_low = _mm256_broadcastsi128_si256(load_table(kBucketsByNibble<0>));
    const __m256i by_high = _mm256_broadcastsi128_si256(load_table(kBucketsByNibble<4>));
    const __m256i nibble = _mm256_set1_epi8(0x0f);
    const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    __m256i news = _mm256_setzero_si256();
    std::size_t at = 0;
    for (; at + 32 <= counts.size(); at += 32) {
        prefetch_next_page(&counts[at], 32);
        const __m256i bytes = _mm256_permutevar8x32_epi32(
            _mm256_packus_epi16(narrow_avx2(&counts[at]), narrow_avx2(&counts[at + 16])), in_order);
        const __m256i buckets = _mm256_max_epu8(
            _mm256_shuffle_epi8(by_low, _mm256_and_si256(bytes, nibble)),
            _mm256_shuffle_epi8(by_high, _mm256_and_si256(_mm256_srli_epi16(bytes, 4), nibble)));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(&out[at]), buckets);
        news = _mm256_or_si256(news, _mm256_andnot_si256(load_avx2(&seen[at]), buckets));
    }
    return classify_scalar(counts.subspan(at), seen.subspan(at), out.subspan(at)) ||
           _mm256_testz_si256(news, news) == 0;
}

[[gnu::target("avx512bw")]] __m512i narrow_avx512(const std::uint32_t* counts) {
    constexpr __mmask16 kAll = 0xffff;
    const __m512i most = _mm512_set1_epi32(255);
    return _mm512_packus_epi32(_mm512_maskz_min_epu32(kAll, _mm512_loadu_si512(counts), most),
                               _mm512_maskz_min_epu32(kAll, _mm512_loadu_si512(counts + 16), most));
}

// The forms with a full mask avoid a false warning in GCC 12's own headers.
[[gnu::target("avx512bw")]] bool classify_avx512(Counts counts, Seen seen, std::span<Buckets> out) {
    constexpr __mmask16 kAll = 0xffff;
    const __m512i by_low = _mm512_maskz_broadcast_i32x4(kAll, load_table(kBucketsByNibble<0>));
    const __m512i by_high = _mm512_maskz_broadcast_i32x4(kAll, load_table(kBucketsByNibble<4>));
    const __m512i nibble = _mm512_set1_epi8(0x0f);
    const __m512i in_order =
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m512i news = _mm512_setzero_si512();
    std::size_t at = 0;
    for (; at + 64 <= counts.size(); at += 64) {
        prefetch_next_page(&counts[at], 64);
        const __m512i bytes = _mm512_maskz_permutexvar_epi32(
            kAll, in_order,
            _mm512_packus_epi16(narrow_avx512(&counts[at]), narrow_avx512(&counts[at + 32])));
        const __m512i buckets = _mm512_max_epu8(
            _mm512_shuffle_epi8(by_low, _mm512_and_si512(bytes, nibble)),
            _mm512_shuffle_epi8(by_high, _mm512_and_si512(_mm512_srli_epi16(bytes, 4), nibble)));
        _mm512_storeu_si512(&out[at], buckets);
        news = _mm512_or_si512(
            news, _mm512_maskz_andnot_epi32(kAll, _mm512_loadu_si512(&seen[at]), buckets));
    }
    return classify_scalar(counts.subspan(at), seen.subspan(at), out.subspan(at)) ||
           _mm512_test_epi32_mask(news, news) != 0;
}

}  // namespace

std::vector<NoveltyKernel> novelty_kernels() {
    std::vector<NoveltyKernel> kernels;
    if (__builtin_cpu_supports("avx512bw")) kernels.push_back({"avx512", classify_avx512});
    if (__builtin_cpu_supports("avx2")) kernels.push_back({"avx2", classify_avx2});
    kernels.push_back({"scalar", classify_scalar});
    return kernels;
}

}  // namespace branchfuzz
