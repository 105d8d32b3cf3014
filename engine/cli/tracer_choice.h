#pragma once

#include <string>

#include "tracer/sources/local_tracer.h"

namespace branchfuzz {

struct TracerChoice {
    LocalSource source = LocalSource::soft;
    /// Why it is not `pt`, if it was not named.
    std::string reason;
};

/// The tracer that --tracer means. `auto` takes `pt` if that passes its self-test, and else says
/// why it takes `soft`. Throws an Error if a tracer that is named cannot work here.
TracerChoice choose_tracer(const std::string& name);

}  // namespace branchfuzz
