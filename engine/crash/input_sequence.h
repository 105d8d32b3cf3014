#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// Appends to a sequence of inputs (abi/harness.h), or starts one.
void add_to_sequence(Bytes& sequence, ByteView input);

/// One input that gives a harness `earlier` and then `last` in one process (abi/harness.h), with as
/// few of `earlier` as it takes for `crashes` to hold. Nothing if it does not hold for all of them.
std::optional<Bytes> find_crashing_sequence(const std::vector<Bytes>& earlier, ByteView last,
                                            const std::function<bool(ByteView)>& crashes);

}  // namespace branchfuzz
