#include "tests/packets/packed_records.h"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/perf/kernel_record.h"

namespace branchfuzz::testing {
namespace {

/// perf flushes the stream, and never ends it.
Bytes flushed(ZSTD_CCtx* stream, ByteView records) {
    Bytes packed(ZSTD_compressBound(records.size()));
    ZSTD_inBuffer in{records.data(), records.size(), 0};
    ZSTD_outBuffer out{packed.data(), packed.size(), 0};
    ZSTD_compressStream2(stream, &out, &in, ZSTD_e_flush);
    packed.resize(out.pos);
    return packed;
}

void append_packed_record(Bytes& out, std::uint32_t type, ByteView bytes) {
    const bool is_padded = type == perf::kPaddedCompressedRecord;
    const std::size_t start =
        is_padded ? sizeof(perf::PaddedCompressedRecord) : sizeof(perf_event_header);
    const auto size =
        static_cast<std::uint16_t>(start + bytes.size() + (is_padded ? -bytes.size() % 8 : 0));
    const perf::PaddedCompressedRecord header{{type, 0, size}, bytes.size()};
    out.resize(out.size() + size);
    std::memcpy(&out[out.size() - size], &header, start);
    std::memcpy(&out[out.size() - size + start], bytes.data(), bytes.size());
}

}  // namespace

Bytes with_packed_records(ByteView file, std::uint32_t type, std::size_t most) {
    auto header = perf::load<perf::FileHeader>(file);
    const bool is_pipe = header.size == perf::kPipeHeaderSize;
    const ByteView start = file.first(is_pipe ? header.size : header.data.offset);
    Bytes out(start.begin(), start.end());
    const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> stream(ZSTD_createCCtx(),
                                                                         ZSTD_freeCCtx);
    const auto pack = [&](ByteView records) {
        const Bytes packed = flushed(stream.get(), records);
        for (std::size_t at = 0; at < packed.size(); at += most)
            append_packed_record(out, type,
                                 ByteView(packed).subspan(at, std::min(most, packed.size() - at)));
    };

    for (ByteView rest = file.subspan(start.size()); !rest.empty();) {
        std::size_t size = 0;
        while (size < rest.size() &&
               perf::load<perf_event_header>(rest, size).type < perf::kAttributeRecord)
            size += perf::load<perf_event_header>(rest, size).size;
        if (size != 0) {
            // As where the kernel's ring wraps, inside a record.
            pack(rest.first(size - 5));
            pack(rest.subspan(size - 5, 5));
        } else {
            const auto record = perf::load<perf::TraceRecord>(rest);
            size =
                record.header.size + (record.header.type == perf::kTraceRecord ? record.size : 0);
            out.insert(out.end(), rest.data(), rest.data() + size);
        }
        rest = rest.subspan(size);
    }
    header.data.size = out.size() - start.size();
    if (!is_pipe) std::memcpy(out.data(), &header, sizeof header);
    return out;
}

}  // namespace branchfuzz::testing
