#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tracer/base/files.h"
#include "tracer/decode/cpu_model.h"
#include "tracer/decode/perf/file_format.h"
#include "tracer/decode/pt_clock.h"

namespace branchfuzz {

/// Writes a perf.data as `perf record` would have, a record at a time. A seekable output gets the
/// file form, and any other the pipe form.
class PerfDataWriter {
public:
    struct Options {
        perf::TraceFormat format = perf::TraceFormat::pt;
        bool compressed_returns = false;
        /// There is a buffer for each CPU, and not for each thread. It needs `rates`.
        bool per_cpu = false;
        /// Says that the trace has timing packets. Records then have their `time`.
        std::optional<ClockRates> rates;
        std::optional<CpuModel> cpu;
    };

    /// Whose record it is.
    struct Task {
        std::uint32_t pid = 0;
        std::uint32_t tid = 0;
        std::uint32_t cpu = 0;
        std::uint64_t time = 0;
    };

    struct Mapping {
        std::uint64_t start = 0;
        std::uint64_t size = 0;
        std::uint64_t file_offset = 0;
        std::string path;
        /// In hexadecimal, if it is to be checked.
        std::string build_id;
    };

    /// `name` is only for errors.
    PerfDataWriter(int fd, fs::path name, Options options);

    void name_thread(const Task& task, std::string_view name);
    void fork(const Task& child, const Task& parent);
    void map(const Task& task, const Mapping& mapping);
    void switch_in(const Task& task);
    /// More of the thread's trace, or of the CPU's. It must end between two packets.
    void add_trace(const Task& task, ByteView trace);
    /// The kernel dropped trace here.
    void lose_trace(const Task& task);
    void exit(const Task& task);
    void finish();

private:
    struct Buffer {
        std::uint32_t number;
        std::uint64_t position = 0;
    };

    [[nodiscard]] perf_event_attr attribute() const;
    [[nodiscard]] perf::TraceInfoRecord trace_info() const;
    [[nodiscard]] Bytes cpu_feature() const;
    Buffer& buffer_of(const Task& task);
    void write_record(std::uint32_t type, std::uint16_t misc, const Bytes& body,
                      std::optional<Task> task = {});
    void write(ByteView bytes);

    int fd_;
    fs::path name_;
    Options options_;
    bool is_pipe_;
    std::uint64_t written_ = 0;
    std::uint64_t data_offset_ = 0;
    std::map<std::uint32_t, Buffer> buffers_;
};

}  // namespace branchfuzz
