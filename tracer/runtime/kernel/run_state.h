#pragma once

#include "tracer/runtime/kernel/descriptors/connection.h"
#include "tracer/runtime/kernel/process/entropy.h"
#include "tracer/runtime/kernel/process/mount_texts.h"
#include "tracer/runtime/kernel/process/process_table.h"
#include "tracer/runtime/kernel/process/seccomp.h"
#include "tracer/runtime/kernel/time/clock.h"

namespace branchfuzz::runtime {

/// The part of the kernel that all processes of a run share. It lies in the channel, and each
/// part's `Mark` is what a snapshot needs to put it back.
struct RunState {
    struct Mark {
        Clock::Mark clock;
        Entropy::Mark entropy;
        FileDates::Mark dates;
        SeccompFilters::Mark filters;
        ProcessTable::Mark processes;
        Connection connection;
    };

    /// For a target that is started anew.
    void start(const abi::Channel& channel) {
        clock.start(channel.settings);
        entropy.rewind({});
        dates.start(channel.settings);
        filters.rewind({});
        processes.start(channel);
        connection = {};
        for (KeptMounts& each : mounts) each.forget();
    }
    [[nodiscard]] Mark mark() const {
        return {clock.mark(),   entropy.mark(),   dates.mark(),
                filters.mark(), processes.mark(), connection};
    }
    void rewind(const Mark& mark) {
        clock.rewind(mark.clock);
        entropy.rewind(mark.entropy);
        dates.rewind(mark.dates);
        filters.rewind(mark.filters);
        processes.rewind(mark.processes);
        connection = mark.connection;
    }

    Clock clock;
    Entropy entropy;
    Connection connection;
    SeccompFilters filters;
    ProcessTable processes;
    std::array<KeptMounts, 2> mounts;
    FileDates dates;
};

}  // namespace branchfuzz::runtime
