#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <string>

#include "tracer/base/bytes.h"
#include "tracer/base/descriptor.h"

namespace branchfuzz {

namespace fs = std::filesystem;

/// A path as it may be shown in a message.
std::string shown(const fs::path& path);

/// Reads up to `limit` bytes. Throws an Error that names the file.
Bytes read_file(const fs::path& path, std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Opens a file for writing, creating it; `flags` is O_TRUNC, O_APPEND or O_EXCL.
Descriptor open_for_writing(const fs::path& path, int flags);

/// `path` is only for the error.
void write_all(int fd, ByteView bytes, const fs::path& path);

/// Writes `staging` and renames it to `path`, so that `path` is whole or absent.
void write_by_rename(const fs::path& path, ByteView bytes, const fs::path& staging);

}  // namespace branchfuzz
