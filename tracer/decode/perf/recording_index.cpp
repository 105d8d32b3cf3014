#include "tracer/decode/perf/recording_index.h"

#include <fmt/format.h>

#include <cstdio>
#include <map>
#include <unordered_map>

#include "tracer/base/error.h"
#include "tracer/decode/perf/kernel_record.h"
#include "tracer/decode/perf/record_reader.h"

namespace branchfuzz::perf {
namespace {

using RecordKind = KernelRecord::Kind;
using Turn = RecordingIndex::Turn;

constexpr std::size_t kMostEvents = 4096;
constexpr std::size_t kMostBuffers = 1 << 16;

std::string in_hexadecimal(ByteView bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// perf has written both "GenuineIntel,6,78,3" and "GenuineIntel-6-4E-3".
std::optional<CpuModel> parse_cpu(const std::string& text) {
    CpuModel cpu;
    // NOLINTBEGIN(cert-err34-c,bugprone-unchecked-string-to-number-conversion): widths bound them
    if (std::sscanf(text.c_str(), "GenuineIntel,%4hu,%3hhu,%2hhu", &cpu.family, &cpu.model,
                    &cpu.stepping) >= 2 ||
        std::sscanf(text.c_str(), "GenuineIntel-%4hu-%2hhx-%1hhx", &cpu.family, &cpu.model,
                    &cpu.stepping) >= 2) {
        return cpu;
    }
    // NOLINTEND(cert-err34-c,bugprone-unchecked-string-to-number-conversion)
    return std::nullopt;
}

class IndexBuilder final : public RecordListener {
public:
    explicit IndexBuilder(const TraceFile& file) : file_(file) {}

    void on_attribute(ByteView attribute, ByteView ids) override {
        if (events_.size() == kMostEvents) return;
        events_.push_back(load<perf_event_attr>(attribute));
        for (std::size_t at = 0; at < ids.size(); at += sizeof(std::uint64_t))
            event_of_id_[load<std::uint64_t>(ids, at)] = events_.size() - 1;
    }

    void on_feature(std::uint64_t number, ByteView content) override {
        if (number == kCpuIdFeature) index_.cpu = parse_cpu(std::string(text_at(content, 4)));
        while (number == kBuildIdFeature && !content.empty()) {
            const std::size_t size = load<perf_event_header>(content).size;
            if (size == 0 || size > content.size()) return;
            take_build_id(content.first(size));
            content = content.subspan(size);
        }
    }

    void on_record(std::uint64_t offset, ByteView record) override {
        switch (load<perf_event_header>(record).type) {
            case kBuildIdRecord: take_build_id(record); break;
            case kTraceInfoRecord: info_ = load<TraceInfoRecord>(record); break;
            case kTraceRecord: take_chunk(offset + record.size(), load<TraceRecord>(record)); break;
            default: take(offset, parse_kernel_record(record, sample_type_of(record))); break;
        }
    }

    void on_damage(std::uint64_t offset) override {
        if (index_.damage.empty() || index_.damage.back() != offset)
            index_.damage.push_back(offset);
    }

    RecordingIndex finish() {
        check_for_trace();
        read_info();
        std::ranges::stable_sort(changes_, {}, [](const Change& each) { return each.moment.time; });
        for (const Change& change : changes_) {
            if (change.parent) {
                index_.spaces.fork(*change.parent, change.pid, when(change.moment));
            } else {
                index_.spaces.map(change.pid, when(change.moment), change.range);
            }
        }
        for (RecordingIndex::File& file : index_.files) {
            if (file.build_id.empty()) file.build_id = build_ids_[file.path];
        }
        for (auto& [number, buffer] : buffers_) add_buffer(buffer);
        return std::move(index_);
    }

private:
    struct Moment {
        std::uint64_t time;
        std::uint64_t offset;
    };

    /// A fork if it has a parent, and else a mapping.
    struct Change {
        Moment moment;
        std::uint32_t pid;
        std::optional<std::uint32_t> parent;
        CodeLayout::Range range;
    };

    struct Switch {
        Moment moment;
        std::uint32_t pid;
        std::uint32_t tid;
    };

    struct Buffer {
        TraceRecord first;
        std::vector<RecordingIndex::Chunk> chunks;
    };

    [[nodiscard]] std::uint64_t when(Moment moment) const {
        return index_.is_timed ? moment.time : moment.offset;
    }

    /// Where events differ in it, each record ends with its event's id.
    [[nodiscard]] std::uint64_t sample_type_of(ByteView record) const {
        if (events_.empty()) return 0;
        const auto known = event_of_id_.find(load<std::uint64_t>(record, record.size() - 8));
        const bool has_id = (events_[0].sample_type & PERF_SAMPLE_IDENTIFIER) != 0;
        const perf_event_attr& event =
            events_[has_id && known != event_of_id_.end() ? known->second : 0];
        return event.sample_id_all != 0 ? event.sample_type : 0;
    }

    void take_build_id(ByteView bytes) {
        const auto record = load<BuildIdRecord>(bytes);
        const bool has_size = (record.header.misc & BuildIdRecord::kHasSize) != 0;
        build_ids_[std::string(text_at(bytes, sizeof record))] =
            in_hexadecimal(ByteView(record.id).first(
                std::min<std::size_t>(has_size ? record.size : SIZE_MAX, record.id.size())));
    }

    void take_chunk(std::uint64_t offset, const TraceRecord& record) {
        if (buffers_.size() == kMostBuffers && !buffers_.contains(record.buffer)) return;
        if (index_.rates.reference == 0) index_.rates.reference = record.reference;
        buffers_.try_emplace(record.buffer, Buffer{record})
            .first->second.chunks.push_back(
                {offset, std::min(record.size, file_.size() - offset), record.position});
    }

    void take(std::uint64_t offset, const KernelRecord& record) {
        const Moment moment{record.time, offset};
        if (record.tid != 0) process_of_[record.tid] = record.pid;
        if (record.kind == RecordKind::code && !is_kernel_address(record.start)) {
            const Location first = Location{number_of(record)}.with_offset(record.file_offset);
            changes_.push_back({moment, record.pid, {}, {record.start, record.size, first, true}});
        } else if (record.kind == RecordKind::fork) {
            changes_.push_back({moment, record.pid, record.parent});
        } else if (record.kind == RecordKind::runs && record.cpu) {
            switches_[*record.cpu].push_back({moment, record.pid, record.tid});
        } else if (record.kind == RecordKind::trace && (record.truncated || record.partial)) {
            const std::uint64_t end = record.start + record.size;
            losses_by_thread_[record.tid].push_back(end);
            if (record.cpu) losses_by_cpu_[*record.cpu].push_back(end);
        } else if (record.kind == RecordKind::lost) {
            index_.lost_records.push_back(offset);
        }
    }

    /// None for generated code.
    ModuleId number_of(const KernelRecord& mapping) {
        const std::string_view path = mapping.path;
        if (path.empty() || path.starts_with("//anon") || path.starts_with("/memfd:") ||
            path.starts_with("/dev/zero") || (path.starts_with('[') && path != "[vdso]")) {
            return ModuleId::none;
        }
        RecordingIndex::File file{std::string(path), in_hexadecimal(mapping.build_id)};
        const auto [entry, added] = file_numbers_.emplace(
            file.build_id + ' ' + file.path, static_cast<ModuleId>(index_.files.size() + 1));
        if (added) index_.files.push_back(std::move(file));
        return entry->second;
    }

    void check_for_trace() const {
        if (!buffers_.empty()) return;
        if (!index_.damage.empty()) {
            throw Error(
                "{} is cut or broken at offset {:#x}, before any trace.\nCopy or record it "
                "again.",
                shown(file_.path()), index_.damage.front());
        }
        throw Error("{} holds no PT or BTS trace.\nRecord with `perf record -e intel_pt//u`.",
                    shown(file_.path()));
    }

    void read_info() {
        if (info_.format > static_cast<std::uint32_t>(TraceFormat::bts)) {
            throw Error("{} holds the trace of another architecture.\nOnly PT and BTS can be read.",
                        shown(file_.path()));
        }
        const auto event = std::ranges::find(events_, info_.pmu_type, &perf_event_attr::type);
        if (info_.format == static_cast<std::uint32_t>(TraceFormat::bts)) {
            index_.format = TraceFormat::bts;
            index_.is_snapshot = info_.tsc_mask != 0;
        } else if (event != events_.end()) {
            index_.is_snapshot = info_.snapshot != 0;
            ClockRates& rates = index_.rates;
            const std::uint64_t period = info_.mtc_period_mask;
            if (period != 0)
                rates.mtc_period = ((event->config & period) >> std::countr_zero(period)) % 16;
            rates.numerator = info_.crystal_numerator;
            rates.denominator = info_.crystal_denominator;
            rates.nominal_ratio = info_.nominal_ratio;
            rates.zero = info_.time_zero;
            rates.multiplier = info_.has_time_zero != 0 ? info_.time_multiplier : 0;
            rates.shift = info_.time_shift;
            index_.is_timed = rates.multiplier != 0 && (event->config & info_.tsc_mask) != 0 &&
                              event->sample_id_all != 0 &&
                              (event->sample_type & PERF_SAMPLE_TIME) != 0;
        }
    }

    void add_buffer(Buffer& found) {
        const bool is_per_cpu = found.first.cpu != TraceRecord::kAny;
        RecordingIndex::Buffer buffer{
            .chunks = std::move(found.chunks),
            .losses = std::move(is_per_cpu ? losses_by_cpu_[found.first.cpu]
                                           : losses_by_thread_[found.first.tid])};
        std::ranges::sort(buffer.losses);
        for (const Switch& each : std::exchange(switches_[found.first.cpu], {}))
            buffer.turns.push_back({when(each.moment), each.pid, each.tid});
        std::ranges::stable_sort(buffer.turns, {}, &Turn::when);
        if (buffer.turns.empty()) buffer.turns.push_back(only_turn(found.first.tid));

        const auto is_another = [&](const Turn& turn) { return turn.tid != buffer.turns[0].tid; };
        if (!index_.is_timed && std::ranges::any_of(buffer.turns, is_another))
            index_.mixes_threads = true;
        index_.buffers.push_back(std::move(buffer));
    }

    [[nodiscard]] Turn only_turn(std::uint32_t tid) const {
        const auto known = process_of_.find(tid);
        const std::uint32_t pid = known != process_of_.end() ? known->second : tid;
        return {0, index_.spaces.knows(pid) ? pid : index_.spaces.first_pid(),
                tid == TraceRecord::kAny ? 0 : tid};
    }

    const TraceFile& file_;
    RecordingIndex index_;
    std::vector<perf_event_attr> events_;
    std::unordered_map<std::uint64_t, std::size_t> event_of_id_;
    TraceInfoRecord info_;
    std::map<std::uint32_t, Buffer> buffers_;
    std::vector<Change> changes_;
    std::map<std::uint32_t, std::vector<Switch>> switches_;
    std::map<std::uint32_t, std::vector<std::uint64_t>> losses_by_cpu_;
    std::map<std::uint32_t, std::vector<std::uint64_t>> losses_by_thread_;
    std::unordered_map<std::uint32_t, std::uint32_t> process_of_;
    std::map<std::string, ModuleId> file_numbers_;
    std::map<std::string, std::string> build_ids_;
};

}  // namespace

RecordingIndex read_recording_index(TraceFile& file) {
    if (file.size() == 0)
        throw Error("{} is empty.\nGive --trace a perf.data or raw PT.", shown(file.path()));
    if (as_text(file.read(0, kMagic.size())) != kMagic)
        return {.is_raw = true, .buffers = {{.chunks = {{0, file.size(), 0}}, .turns = {Turn{}}}}};
    IndexBuilder builder(file);
    read_records(file, builder);
    return builder.finish();
}

}  // namespace branchfuzz::perf
