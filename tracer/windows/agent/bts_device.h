#pragma once

#include <span>
#include <vector>

#include "tracer/abi/bts_driver.h"
#include "tracer/windows/agent/system.h"

namespace branchfuzz::agent {

namespace bts = abi::bts;

/// The cause, and on a second line the way out.
std::string explain(bts::Refusal refusal);

/// A handle to the driver. No target inherits it, so it closes with the agent.
class BtsDevice {
public:
    /// Throws a Failure that says why, if it cannot be opened.
    explicit BtsDevice(const wchar_t* path);

    [[nodiscard]] HANDLE handle() const { return device_.get(); }

    /// `request` is a query or a start. It tries the CPUs from the last down, and leaves the one
    /// that is accepted in `settings`. The first is kept for all that is not traced, unless it is
    /// the only one.
    bts::Answer find_cpu(bts::Request request, bts::Settings& settings);
    bts::Answer ask(bts::Request request, const bts::Settings& settings);
    /// False if the trace is in no state for it.
    bool send(bts::Request request, std::span<const bts::Range> ranges = {});

    struct Reading {
        bts::Totals totals;
        /// Good until the next reading.
        std::span<const abi::Record> records;
        bool has_more = false;
    };
    Reading read();

private:
    Handle device_;
    /// The totals and then the records of a reading.
    std::vector<abi::Record> buffer_ = std::vector<abi::Record>(1 << 14);
};

}  // namespace branchfuzz::agent
