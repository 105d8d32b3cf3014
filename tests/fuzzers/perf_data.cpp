#include <fcntl.h>

#include "engine/store/perf_data_writer.h"
#include "tests/fuzzers/fuzzer.h"
#include "tests/packets/packed_records.h"
#include "tests/packets/random_walk.h"
#include "tracer/sources/recording.h"

namespace branchfuzz::testing {
namespace {

const RandomWalk kWalk(1, 40, encode::kAllForms);

/// The root under which fuzzed paths are looked for. It holds only /walk.
fs::path root() {
    static const fs::path kRoot = [] {
        const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path() / "root";
        fs::create_directories(folder);
        write_by_rename(folder / "walk", kWalk.elf(), folder / "staged");
        return folder;
    }();
    return kRoot;
}

Bytes seed_with(const PerfDataWriter::Options& options, int flags) {
    const fs::path path = as_file({});
    const Descriptor file = open_for_writing(path, flags);
    PerfDataWriter writer(file.get(), path, options);
    const PerfDataWriter::Task parent{1, 1, 0, 100};
    const PerfDataWriter::Task child{2, 2, 1, 200};
    writer.name_thread(parent, "walk");
    writer.map(parent,
               {RandomWalk::kLoadAddress, kWalk.code.size(), RandomWalk::kFileOffset, "/walk"});
    writer.fork(child, parent);
    writer.map(child, {0x1000, 0x1000, 0, "/other", "0123"});
    for (const PerfDataWriter::Task& origin : {parent, child, parent}) {
        writer.switch_in(origin);
        writer.add_trace(origin,
                         options.format == perf::TraceFormat::pt ? kWalk.trace : kWalk.bts());
        writer.lose_trace(origin);
    }
    writer.finish();
    return read_file(path);
}

}  // namespace

std::vector<Bytes> fuzzing_seeds() {
    const PerfDataWriter::Options timed{
        .per_cpu = true, .rates = ClockRates{3, 250, 2, 30, 0, 1}, .cpu = CpuModel{6, 94, 3}};
    return {seed_with({}, O_TRUNC),
            seed_with(timed, O_TRUNC),
            seed_with(timed, O_APPEND),
            seed_with({.format = perf::TraceFormat::bts}, O_TRUNC),
            with_packed_records(seed_with({}, O_TRUNC), perf::kCompressedRecord, 100),
            with_packed_records(seed_with({}, O_APPEND), perf::kPaddedCompressedRecord, 100)};
}

void read_fuzzed(ByteView input) {
    struct Listener final : TraceSink {
        [[nodiscard]] Wants wants() const override {
            return order ? Wants::timed_order() : Wants::counts();
        }
        bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                        const EdgeCounts& /*counts*/) override {
            return true;
        }
        bool order = false;
    } listener;
    const RecordingSpec spec{.trace = as_file(input), .symfs = root()};
    for (const bool order : {false, true}) {
        ModuleSet modules;
        listener.order = order;
        play_recording(spec, modules, listener);
    }
}

}  // namespace branchfuzz::testing
