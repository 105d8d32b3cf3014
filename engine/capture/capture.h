/// Captures in pcap and pcapng, plain or gzipped, as seeds for a server.
#pragma once

#include "engine/capture/flows.h"
#include "tracer/base/files.h"

namespace branchfuzz::capture {

bool is_capture(const fs::path& path);

/// The whole conversations that the filter takes, with a warning that counts the others. Throws an
/// Error that names the file if there is none.
std::vector<Bytes> read_conversations(const fs::path& path, const Filter& filter);

}  // namespace branchfuzz::capture
