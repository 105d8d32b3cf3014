#include "engine/store/perf_data_writer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <cstring>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using perf::TraceFormat;

/// The kernel numbers its PMUs at boot, so any free number will do.
constexpr std::uint32_t kPmuType = 8;
constexpr std::uint64_t kEventId = 1;

// The PT event's config.
constexpr std::uint64_t kBranches = 1 | 1 << 13;
constexpr std::uint64_t kCyc = 1 << 1;
constexpr std::uint64_t kMtc = 1 << 9;
constexpr std::uint64_t kTsc = 1 << 10;
constexpr std::uint64_t kNoReturnCompression = 1 << 11;
constexpr unsigned kMtcPeriodShift = 14;

template <typename... Values>
Bytes packed(const Values&... values) {
    Bytes bytes((sizeof values + ...));
    std::size_t at = 0;
    ((std::memcpy(&bytes[at], &values, sizeof values), at += sizeof values), ...);
    return bytes;
}

/// With a zero at the end, and more up to a multiple of eight.
Bytes with_text(Bytes bytes, std::string_view text) {
    constexpr std::size_t kLongest = 4095;
    text = text.substr(0, kLongest);
    bytes.insert(bytes.end(), text.begin(), text.end());
    bytes.resize((bytes.size() + 8) / 8 * 8);
    return bytes;
}

}  // namespace

PerfDataWriter::PerfDataWriter(int fd, fs::path name, Options options)
    : fd_(fd),
      name_(std::move(name)),
      options_(options),
      is_pipe_(lseek(fd, 0, SEEK_CUR) != 0 || (fcntl(fd, F_GETFL) & O_APPEND) != 0) {
    if (is_pipe_) {
        write(as_bytes(perf::kMagic));
        write(packed(perf::kPipeHeaderSize));
        write_record(perf::kAttributeRecord, 0, packed(attribute(), kEventId));
        if (options_.cpu) {
            Bytes feature = packed(std::uint64_t{perf::kCpuIdFeature});
            std::ranges::copy(cpu_feature(), std::back_inserter(feature));
            write_record(perf::kFeatureRecord, 0, feature);
        }
    } else {
        write(packed(perf::FileHeader{}, kEventId, attribute(),
                     perf::Section{sizeof(perf::FileHeader), sizeof kEventId}));
        data_offset_ = written_;
    }
    write(packed(trace_info()));
}

perf_event_attr PerfDataWriter::attribute() const {
    perf_event_attr event{.type = kPmuType, .size = sizeof event};
    if (options_.format == TraceFormat::pt) {
        event.config = kBranches | (options_.compressed_returns ? 0 : kNoReturnCompression);
        if (const std::optional<ClockRates>& rates = options_.rates) {
            event.config |= kTsc | (rates->nominal_ratio != 0 ? kCyc : 0);
            if (rates->denominator != 0)
                event.config |= kMtc | rates->mtc_period << kMtcPeriodShift;
        }
    }
    event.sample_period = 1;
    event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR |
                        PERF_SAMPLE_IDENTIFIER | (options_.rates ? PERF_SAMPLE_TIME : 0) |
                        (options_.per_cpu ? PERF_SAMPLE_CPU : 0);
    event.exclude_kernel = event.exclude_hv = event.sample_id_all = 1;
    event.context_switch = options_.per_cpu ? 1 : 0;
    return event;
}

perf::TraceInfoRecord PerfDataWriter::trace_info() const {
    constexpr std::uint64_t kSwitchesOfTracedTasks = 3;
    const ClockRates rates = options_.rates.value_or(ClockRates{.multiplier = 1});
    perf::TraceInfoRecord info{.header = {perf::kTraceInfoRecord, 0, sizeof info},
                               .format = static_cast<std::uint32_t>(options_.format),
                               .pmu_type = kPmuType,
                               .time_shift = rates.shift,
                               .time_multiplier = rates.multiplier,
                               .time_zero = rates.zero,
                               .has_time_zero = options_.rates ? 1U : 0U};
    if (options_.format == TraceFormat::bts) return info;
    info.tsc_mask = kTsc;
    info.noretcomp_mask = kNoReturnCompression;
    info.switches = options_.per_cpu ? kSwitchesOfTracedTasks : 0;
    info.per_cpu = options_.per_cpu ? 1 : 0;
    info.mtc_mask = kMtc;
    info.mtc_period_mask = 0xf << kMtcPeriodShift;
    info.crystal_numerator = rates.numerator;
    info.crystal_denominator = rates.denominator;
    info.cyc_mask = kCyc;
    info.nominal_ratio = rates.nominal_ratio;
    return info;
}

Bytes PerfDataWriter::cpu_feature() const {
    constexpr std::uint32_t kRoom = 60;
    const CpuModel cpu = options_.cpu.value_or(CpuModel{});
    Bytes feature = with_text(
        packed(kRoom), fmt::format("GenuineIntel,{},{},{}", cpu.family, cpu.model, cpu.stepping));
    feature.resize(sizeof kRoom + kRoom);
    return feature;
}

void PerfDataWriter::name_thread(const Task& task, std::string_view name) {
    constexpr std::size_t kLongestName = 15;
    write_record(PERF_RECORD_COMM, 0,
                 with_text(packed(task.pid, task.tid), name.substr(0, kLongestName)), task);
}

void PerfDataWriter::fork(const Task& child, const Task& parent) {
    write_record(PERF_RECORD_FORK, 0,
                 packed(child.pid, parent.pid, child.tid, parent.tid, child.time), child);
}

void PerfDataWriter::map(const Task& task, const Mapping& mapping) {
    std::array<std::uint8_t, 20> id{};
    const std::uint32_t id_size = std::min(mapping.build_id.size() / 2, id.size());
    for (std::size_t i = 0; i < id_size; ++i)
        id[i] =
            (hex_digit(mapping.build_id[2 * i]) * 16) + hex_digit(mapping.build_id[(2 * i) + 1]);
    write_record(
        PERF_RECORD_MMAP2,
        PERF_RECORD_MISC_USER | (id_size != 0 ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
        with_text(packed(task.pid, task.tid, mapping.start, mapping.size, mapping.file_offset,
                         id_size, id, PROT_READ | PROT_EXEC, MAP_PRIVATE),
                  mapping.path),
        task);
}

void PerfDataWriter::switch_in(const Task& task) {
    write_record(PERF_RECORD_SWITCH, 0, {}, task);
}

PerfDataWriter::Buffer& PerfDataWriter::buffer_of(const Task& task) {
    const Buffer fresh{options_.per_cpu ? task.cpu : static_cast<std::uint32_t>(buffers_.size())};
    return buffers_.try_emplace(options_.per_cpu ? task.cpu : task.tid, fresh).first->second;
}

void PerfDataWriter::add_trace(const Task& task, ByteView trace) {
    Buffer& buffer = buffer_of(task);
    const Bytes padding(-trace.size() % 8);
    write(packed(perf::TraceRecord{.header = {perf::kTraceRecord, 0, sizeof(perf::TraceRecord)},
                                   .size = trace.size() + padding.size(),
                                   .position = buffer.position,
                                   .reference = options_.rates ? options_.rates->reference : 0,
                                   .buffer = buffer.number,
                                   .tid = task.tid,
                                   .cpu = options_.per_cpu ? task.cpu : perf::TraceRecord::kAny}));
    write(trace);
    write(padding);
    buffer.position += trace.size() + padding.size();
}

void PerfDataWriter::lose_trace(const Task& task) {
    write_record(
        PERF_RECORD_AUX, 0,
        packed(buffer_of(task).position, std::uint64_t{0}, std::uint64_t{PERF_AUX_FLAG_TRUNCATED}),
        task);
}

void PerfDataWriter::exit(const Task& task) {
    write_record(PERF_RECORD_EXIT, 0, packed(task.pid, task.pid, task.tid, task.tid, task.time),
                 task);
}

void PerfDataWriter::finish() {
    write_record(perf::kFinishedRoundRecord, 0, {});
    if (is_pipe_) return;
    constexpr std::uint64_t kEntrySize = sizeof(perf_event_attr) + sizeof(perf::Section);
    perf::FileHeader header{.size = sizeof header,
                            .attribute_size = kEntrySize,
                            .attributes = {data_offset_ - kEntrySize, kEntrySize},
                            .data = {data_offset_, written_ - data_offset_}};
    std::ranges::copy(perf::kMagic, header.magic.begin());
    if (options_.cpu) {
        header.features[0] = 1 << perf::kCpuIdFeature;
        write(packed(perf::Section{written_ + sizeof(perf::Section), cpu_feature().size()}));
        write(cpu_feature());
    }
    lseek(fd_, 0, SEEK_SET);
    write(packed(header));
    lseek(fd_, 0, SEEK_END);
}

void PerfDataWriter::write_record(std::uint32_t type, std::uint16_t misc, const Bytes& body,
                                  std::optional<Task> task) {
    Bytes rest = body;
    const auto add = [&](const Bytes& field) {
        rest.insert(rest.end(), field.begin(), field.end());
    };
    if (task) {
        add(packed(task->pid, task->tid));
        if (options_.rates) add(packed(task->time));
        if (options_.per_cpu) add(packed(std::uint64_t{task->cpu}));
        add(packed(kEventId));
    }
    const auto size = static_cast<std::uint16_t>(sizeof(perf_event_header) + rest.size());
    write(packed(perf_event_header{type, misc, size}));
    write(rest);
}

void PerfDataWriter::write(ByteView bytes) {
    write_all(fd_, bytes, name_);
    written_ += bytes.size();
}

}  // namespace branchfuzz
