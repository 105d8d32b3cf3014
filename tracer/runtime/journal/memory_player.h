#pragma once

#include "tracer/runtime/journal/flow_log.h"
#include "tracer/runtime/journal/journal.h"
#include "tracer/runtime/translate/region_map.h"

namespace branchfuzz::runtime::journal {

/// Does to the guest's memory what an entry of kind `bytes`, `copy`, `map` or `call` says.
Failure play_memory(Entry& entry, RegionMap& regions, FlowLog& log);

}  // namespace branchfuzz::runtime::journal
