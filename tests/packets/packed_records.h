#pragma once

#include <cstdint>

#include "tracer/base/bytes.h"

namespace branchfuzz::testing {

/// A perf.data without features, as `perf record -z` would have written it: the kernel's records
/// are one zstd stream, in records of this `type` that hold up to `most` bytes of it.
Bytes with_packed_records(ByteView file, std::uint32_t type, std::size_t most);

}  // namespace branchfuzz::testing
