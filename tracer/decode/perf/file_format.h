/// The layout of perf.data (Linux, tools/perf/Documentation/perf.data-file-format.txt).
#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace branchfuzz::perf {

constexpr std::string_view kMagic = "PERFILE2";

struct Section {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// The pipe form has only the first two members, and says the rest in records.
struct FileHeader {
    std::array<char, 8> magic{};
    std::uint64_t size = 0;
    /// Of a perf_event_attr and the Section of its ids.
    std::uint64_t attribute_size = 0;
    Section attributes;
    Section data;
    Section event_types;
    /// For each bit that is set, a Section follows the data.
    std::array<std::uint64_t, 4> features{};
};
constexpr std::uint64_t kPipeHeaderSize = 16;

constexpr unsigned kBuildIdFeature = 2;
constexpr unsigned kCpuIdFeature = 9;

// The records that perf adds to the kernel's.
constexpr std::uint32_t kAttributeRecord = 64;
constexpr std::uint32_t kTracingDataRecord = 66;
constexpr std::uint32_t kBuildIdRecord = 67;
constexpr std::uint32_t kFinishedRoundRecord = 68;
constexpr std::uint32_t kTraceInfoRecord = 70;
constexpr std::uint32_t kTraceRecord = 71;
constexpr std::uint32_t kFeatureRecord = 80;
constexpr std::uint32_t kCompressedRecord = 81;
constexpr std::uint32_t kPaddedCompressedRecord = 83;

/// `size` bytes of zstd follow, and then padding. The older record has only its header before them.
struct PaddedCompressedRecord {
    perf_event_header header{};
    std::uint64_t size = 0;
};

/// The path follows.
struct BuildIdRecord {
    /// In `header.misc`: `size` is valid. Otherwise the id is padded with zeroes.
    static constexpr std::uint16_t kHasSize = 1 << 15;

    perf_event_header header{};
    std::int32_t pid = -1;
    std::array<std::uint8_t, 20> id{};
    std::uint8_t size = 0;
    std::array<std::uint8_t, 3> unused{};
};

enum class TraceFormat : std::uint8_t { pt = 1, bts = 2 };

/// Older versions of perf stop early, and so does BTS, which has `snapshot` at `tsc_mask`.
struct TraceInfoRecord {
    perf_event_header header{};
    std::uint32_t format = 0;
    std::uint32_t unused = 0;
    std::uint64_t pmu_type = 0;
    std::uint64_t time_shift = 0;
    std::uint64_t time_multiplier = 0;
    std::uint64_t time_zero = 0;
    std::uint64_t has_time_zero = 0;
    /// A mask is a part of the event's config.
    std::uint64_t tsc_mask = 0;
    std::uint64_t noretcomp_mask = 0;
    /// 2 and 3: there are switch records, of all tasks or of the traced ones.
    std::uint64_t switches = 0;
    std::uint64_t snapshot = 0;
    std::uint64_t per_cpu = 0;
    std::uint64_t mtc_mask = 0;
    std::uint64_t mtc_period_mask = 0;
    std::uint64_t crystal_numerator = 0;
    std::uint64_t crystal_denominator = 0;
    std::uint64_t cyc_mask = 0;
    std::uint64_t nominal_ratio = 0;
    std::uint64_t filter_length = 0;
};

/// `size` bytes of trace follow, which `header.size` does not count.
struct TraceRecord {
    static constexpr std::uint32_t kAny = UINT32_MAX;

    perf_event_header header{};
    std::uint64_t size = 0;
    /// Where they lie in their buffer's stream.
    std::uint64_t position = 0;
    /// The time-stamp counter when they were read.
    std::uint64_t reference = 0;
    std::uint32_t buffer = 0;
    std::uint32_t tid = kAny;
    std::uint32_t cpu = kAny;
    std::uint32_t unused = 0;
};

}  // namespace branchfuzz::perf
