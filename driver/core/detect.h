#pragma once

#include "driver/core/machine.h"
#include "tracer/abi/bts_driver.h"

namespace branchfuzz::driver {

using abi::bts::Refusal;

/// What rules out every CPU. It touches no MSR, since one that is missing faults.
Refusal check_machine(Machine& machine);

/// What rules out the CPU that the thread is pinned to; the cores of one machine may differ. Only
/// for a machine that has passed.
Refusal check_cpu(Machine& machine);

}  // namespace branchfuzz::driver
