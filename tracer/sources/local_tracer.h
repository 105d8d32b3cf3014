#pragma once

#include <cstdint>
#include <memory>

#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"
#include "tracer/process/target_process.h"

namespace branchfuzz {

enum class LocalSource : std::uint8_t {
    soft,
    soft_pt,
    pt,
    bts,
    /// The untouched program. It gives outcomes and no branches. In snapshot mode, which must be
    /// asked for, it runs on the native CPU.
    native,
};

constexpr bool uses_pmu(LocalSource source) {
    return source == LocalSource::pt || source == LocalSource::bts;
}

TracerKind kind_of(LocalSource source);

/// As --tracer names it.
inline std::string name_of(LocalSource source) {
    return name_of(kind_of(source));
}

/// A tracer for a Linux program on this machine. The target starts with the first run.
std::unique_ptr<Tracer> make_local_tracer(LocalSource source, const TargetSpec& spec,
                                          ModuleSet& modules, Placement placement = {});

}  // namespace branchfuzz
