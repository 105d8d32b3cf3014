#include "tracer/decode/perf/record_reader.h"

#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/perf/kernel_record.h"
#include "tracer/decode/perf/record_unpacker.h"

namespace branchfuzz::perf {
namespace {

constexpr std::uint64_t kMostAttributes = 4096;
constexpr std::uint64_t kLongestAttribute = 4096;
constexpr std::uint64_t kLongestIdList = 64 << 10;
constexpr std::uint64_t kLongestFeature = 16 << 20;
constexpr std::uint32_t kLastRecordType = 127;

void read_attributes(TraceFile& file, const FileHeader& header, RecordListener& listener) {
    const std::uint64_t size = header.attribute_size;
    if (size < sizeof(Section) || size > kLongestAttribute) {
        listener.on_damage(offsetof(FileHeader, attribute_size));
        return;
    }
    for (std::uint64_t i = 0; i < std::min(header.attributes.size / size, kMostAttributes); ++i) {
        Bytes entry;
        file.append(header.attributes.offset + (i * size), size, entry);
        if (entry.size() < size) return;
        const auto ids = load<Section>(entry, size - sizeof(Section));
        listener.on_attribute(ByteView(entry).first(size - sizeof(Section)),
                              file.read(ids.offset, std::min(ids.size, kLongestIdList)));
    }
}

void read_features(TraceFile& file, const FileHeader& header, RecordListener& listener) {
    for (const unsigned number : {kBuildIdFeature, kCpuIdFeature}) {
        const std::uint64_t bit = std::uint64_t{1} << number;
        if ((header.features[0] & bit) == 0) continue;
        const std::uint64_t at = header.data.offset + header.data.size +
                                 (std::popcount(header.features[0] & (bit - 1)) * sizeof(Section));
        const auto section = load<Section>(file.read(at, sizeof(Section)));
        listener.on_feature(number,
                            file.read(section.offset, std::min(section.size, kLongestFeature)));
    }
}

/// After damage, the only record that can be told from noise is that of a chunk.
std::uint64_t find_chunk(TraceFile& file, std::uint64_t at, std::uint64_t end) {
    for (; at < end; ++at) {
        const auto header = load<perf_event_header>(file.read(at, sizeof(perf_event_header)));
        if (header.type == kTraceRecord && header.misc == 0 && header.size == sizeof(TraceRecord))
            break;
    }
    return at;
}

/// How many bytes follow the record and belong to it.
std::uint64_t payload_size(std::uint32_t type, ByteView record) {
    if (type == kTraceRecord) return load<TraceRecord>(record).size;
    return type == kTracingDataRecord ? load<std::uint32_t>(record, sizeof(perf_event_header)) : 0;
}

void read_data(TraceFile& file, std::uint64_t at, std::uint64_t end, RecordListener& listener) {
    RecordUnpacker unpacker(file.path());
    while (at < end) {
        const auto header = load<perf_event_header>(file.read(at, sizeof(perf_event_header)));
        if (header.size < sizeof header || header.size > end - at || header.type == 0 ||
            header.type > kLastRecordType) {
            listener.on_damage(at);
            unpacker.lose_stream();
            at = find_chunk(file, at + 1, end);
            continue;
        }
        const ByteView record = file.read(at, header.size);
        const ByteView body = record.subspan(std::min(sizeof header, record.size()));
        const std::uint64_t payload = payload_size(header.type, record);
        if (header.type == kAttributeRecord) {
            const std::size_t size =
                std::min<std::size_t>(load<perf_event_attr>(body).size, body.size());
            listener.on_attribute(body.first(size), body.subspan(size));
        } else if (header.type == kFeatureRecord && body.size() >= 8) {
            listener.on_feature(load<std::uint64_t>(body), body.subspan(8));
        } else if (header.type == kCompressedRecord || header.type == kPaddedCompressedRecord) {
            if (!unpacker.unpack(record, [&](ByteView each) { listener.on_record(at, each); }))
                listener.on_damage(at);
        } else {
            listener.on_record(at, record);
        }
        at += header.size;
        if (payload > end - at) listener.on_damage(end);
        at += std::min(payload, end - at);
    }
    if (unpacker.is_inside_record()) listener.on_damage(end);
}

}  // namespace

void read_records(TraceFile& file, RecordListener& listener) {
    const auto header = load<FileHeader>(file.read(0, sizeof(FileHeader)));
    if (header.size == kPipeHeaderSize) {
        read_data(file, kPipeHeaderSize, file.size(), listener);
        return;
    }
    if (file.size() < sizeof header) listener.on_damage(file.size());
    read_attributes(file, header, listener);
    const std::uint64_t start = std::min(header.data.offset, file.size());
    // The size is written last, so a perf that was killed leaves none.
    const bool is_whole = header.data.size != 0 && header.data.size <= file.size() - start;
    read_data(file, start, is_whole ? start + header.data.size : file.size(), listener);
    if (is_whole) read_features(file, header, listener);
    if (!is_whole && header.data.size != 0) listener.on_damage(file.size());
}

}  // namespace branchfuzz::perf
