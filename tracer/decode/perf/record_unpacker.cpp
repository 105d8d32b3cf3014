#include "tracer/decode/perf/record_unpacker.h"

#include <zstd.h>

#include "tracer/base/error.h"
#include "tracer/base/interrupt.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/perf/kernel_record.h"

namespace branchfuzz::perf {
namespace {

constexpr std::uint64_t kFirstAllowance = 16 << 20;
constexpr std::uint64_t kLargestRatio = 64;

/// Nothing if the record's sizes contradict each other.
std::optional<ByteView> compressed_bytes_of(ByteView packed) {
    if (load<perf_event_header>(packed).type == kCompressedRecord)
        return packed.subspan(std::min(sizeof(perf_event_header), packed.size()));
    const auto record = load<PaddedCompressedRecord>(packed);
    if (packed.size() < sizeof record || record.size > packed.size() - sizeof record)
        return std::nullopt;
    return packed.subspan(sizeof record, record.size);
}

}  // namespace

RecordUnpacker::RecordUnpacker(fs::path file)
    : file_(std::move(file)), stream_(nullptr, ZSTD_freeDCtx), allowance_(kFirstAllowance) {}

bool RecordUnpacker::unpack(ByteView packed, const std::function<void(ByteView)>& take) {
    const std::optional<ByteView> bytes = compressed_bytes_of(packed);
    // It stays so on every way out but the last.
    if (std::exchange(is_broken_, true) || !bytes) return false;
    if (!stream_) stream_.reset(ZSTD_createDCtx());
    if (!stream_) throw Error("cannot unpack {}.\nFree some memory.", shown(file_));
    block_.resize(ZSTD_DStreamOutSize());
    allowance_ += kLargestRatio * bytes->size();

    ZSTD_inBuffer in{bytes->data(), bytes->size(), 0};
    for (bool has_more = !bytes->empty(); has_more;) {
        throw_if_interrupted();
        ZSTD_outBuffer out{block_.data(), block_.size(), 0};
        if (ZSTD_isError(ZSTD_decompressStream(stream_.get(), &out, &in)) != 0) return false;
        pending_.insert(pending_.end(), block_.data(), block_.data() + out.pos);
        if (!take_whole_records(take)) return false;
        has_more = in.pos < in.size || out.pos == out.size;
    }
    is_broken_ = false;
    return true;
}

bool RecordUnpacker::take_whole_records(const std::function<void(ByteView)>& take) {
    ByteView rest = pending_;
    while (rest.size() >= sizeof(perf_event_header)) {
        const auto header = load<perf_event_header>(rest);
        if (header.size < sizeof header || header.type == 0 || header.type >= kAttributeRecord)
            return false;
        if (header.size > rest.size()) break;
        if (header.type != PERF_RECORD_SAMPLE) {
            if (header.size > allowance_) {
                throw Error(
                    "the records in {} unpack to over {} times their size.\nRecord it again "
                    "without -z.",
                    shown(file_), kLargestRatio);
            }
            allowance_ -= header.size;
            take(rest.first(header.size));
        }
        rest = rest.subspan(header.size);
    }
    pending_.erase(pending_.begin(), pending_.end() - static_cast<long>(rest.size()));
    return true;
}

}  // namespace branchfuzz::perf
