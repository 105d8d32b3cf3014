#include "tracer/decode/perf/kernel_record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

namespace branchfuzz::perf {
namespace {

using RecordKind = KernelRecord::Kind;

/// A record ends with a word for each of these that its event asks for.
constexpr std::array<std::uint64_t, 6> kTrailer{PERF_SAMPLE_TID, PERF_SAMPLE_TIME,
                                                PERF_SAMPLE_ID,  PERF_SAMPLE_STREAM_ID,
                                                PERF_SAMPLE_CPU, PERF_SAMPLE_IDENTIFIER};

void read_thread(ByteView bytes, std::size_t offset, KernelRecord& record) {
    record.pid = load<std::uint32_t>(bytes, offset);
    record.tid = load<std::uint32_t>(bytes, offset + 4);
}

void read_trailer(ByteView body, std::uint64_t sample_type, KernelRecord& record) {
    const auto is_present = [&](std::uint64_t field) { return (sample_type & field) != 0; };
    const std::size_t size = 8 * std::ranges::count_if(kTrailer, is_present);
    if (size > body.size()) return;
    std::size_t at = body.size() - size;
    for (const std::uint64_t field : kTrailer) {
        if (!is_present(field)) continue;
        if (field == PERF_SAMPLE_TID) read_thread(body, at, record);
        if (field == PERF_SAMPLE_TIME) record.time = load<std::uint64_t>(body, at);
        if (field == PERF_SAMPLE_CPU) record.cpu = load<std::uint32_t>(body, at);
        at += 8;
    }
}

void read_mapping(const perf_event_header& header, ByteView body, KernelRecord& record) {
    struct Mapping {
        std::uint32_t pid, tid;
        std::uint64_t start, size, file_offset;
        // Only MMAP2 has the rest. These bytes may name the inode instead.
        std::uint8_t build_id_size;
        std::array<std::uint8_t, 3> unused;
        std::array<std::uint8_t, 20> build_id;
        std::uint32_t protection, flags;
    };
    const auto mapping = load<Mapping>(body);
    const bool is_long = header.type == PERF_RECORD_MMAP2;
    const std::size_t path_at = is_long ? sizeof mapping : offsetof(Mapping, build_id_size);
    const bool is_data =
        (header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 ||
        (is_long && mapping.protection != 0 && (mapping.protection & PROT_EXEC) == 0);
    if (is_data || path_at > body.size()) return;
    record.kind = RecordKind::code;
    read_thread(body, 0, record);
    record.start = mapping.start;
    record.size = mapping.size;
    record.file_offset = mapping.file_offset;
    record.path = text_at(body, path_at);
    constexpr std::size_t kInodeAt = offsetof(Mapping, build_id_size) + 8;
    if (is_long && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) == 0) {
        record.inode = load<std::uint64_t>(body, kInodeAt);
    } else if (is_long) {
        record.build_id =
            body.subspan(offsetof(Mapping, build_id),
                         std::min<std::size_t>(mapping.build_id_size, mapping.build_id.size()));
    }
}

}  // namespace

std::string_view text_at(ByteView bytes, std::size_t offset) {
    const std::string_view text = as_text(bytes).substr(std::min(offset, bytes.size()));
    return text.substr(0, text.find('\0'));
}

KernelRecord parse_kernel_record(ByteView bytes, std::uint64_t sample_type) {
    const auto header = load<perf_event_header>(bytes);
    const ByteView body = bytes.subspan(std::min(sizeof header, bytes.size()));
    const bool switches_out = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    KernelRecord record;
    read_trailer(body, sample_type, record);
    switch (header.type) {
        case PERF_RECORD_MMAP:
        case PERF_RECORD_MMAP2: read_mapping(header, body, record); break;
        case PERF_RECORD_COMM:
            if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) record.kind = RecordKind::exec;
            read_thread(body, 0, record);
            break;
        case PERF_RECORD_FORK:
            record.kind = RecordKind::fork;
            record.pid = load<std::uint32_t>(body, 0);
            record.parent = load<std::uint32_t>(body, 4);
            record.tid = load<std::uint32_t>(body, 8);
            break;
        case PERF_RECORD_ITRACE_START:
            record.kind = RecordKind::runs;
            read_thread(body, 0, record);
            break;
        case PERF_RECORD_SWITCH:
            if (!switches_out) record.kind = RecordKind::runs;
            break;
        case PERF_RECORD_SWITCH_CPU_WIDE:
            record.kind = RecordKind::runs;
            if (switches_out) read_thread(body, 0, record);
            break;
        case PERF_RECORD_AUX:
            record.kind = RecordKind::trace;
            record.start = load<std::uint64_t>(body, 0);
            record.size = load<std::uint64_t>(body, 8);
            record.truncated = (load<std::uint64_t>(body, 16) & PERF_AUX_FLAG_TRUNCATED) != 0;
            record.partial = (load<std::uint64_t>(body, 16) & PERF_AUX_FLAG_PARTIAL) != 0;
            break;
        case PERF_RECORD_LOST: record.kind = RecordKind::lost; break;
        default: break;
    }
    return record;
}

}  // namespace branchfuzz::perf
