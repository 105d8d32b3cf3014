#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/runtime/translate/probes/countdown.h"
#include "tracer/runtime/translate/region.h"

namespace branchfuzz::runtime {

class Translator;
struct Arrival;

/// Keeps the cache warm across forks. A run notes here, in shared memory, what it had to translate;
/// afterwards the fork server translates the same, and every later run inherits it. For a library
/// that only runs load, the server reads the code from the file into a closed region.
class WarmUpNotes {
public:
    /// In a run. What does not fit is noted by a later run.
    void add(const Region& region, Address pc, const Arrival& arrival);
    /// In a run that has turned a countdown on.
    void require(Countdown countdown) { required_[static_cast<std::size_t>(countdown)] = true; }
    /// In the fork server, once no process of the run is left.
    void apply(Translator& translator, const abi::ModuleList& modules);

private:
    struct Note {
        std::atomic<bool> complete;
        bool needs_pad;
        RegionKey region;
        Address pc;
        RegionKey site_region;
        /// 0 if the pad belongs to no site.
        Address site_pc;
    };

    std::array<std::atomic<bool>, 2> required_;
    std::atomic<std::uint32_t> count_;
    std::array<Note, 60'000> notes_;
};

}  // namespace branchfuzz::runtime
