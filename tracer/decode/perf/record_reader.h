#pragma once

#include <cstdint>

#include "tracer/decode/perf/trace_file.h"

namespace branchfuzz::perf {

/// Hears of a perf.data as if it had the pipe form, whichever it has.
class RecordListener {
public:
    virtual ~RecordListener() = default;

    /// A perf_event_attr, and the ids of its events.
    virtual void on_attribute(ByteView attribute, ByteView ids) = 0;
    virtual void on_feature(std::uint64_t number, ByteView content) = 0;
    /// Any other record, with its header. One that was compressed has the offset of the record that
    /// held its end; such samples are left out.
    virtual void on_record(std::uint64_t offset, ByteView record) = 0;
    /// The file is cut or broken here.
    virtual void on_damage(std::uint64_t offset) = 0;
};

void read_records(TraceFile& file, RecordListener& listener);

}  // namespace branchfuzz::perf
