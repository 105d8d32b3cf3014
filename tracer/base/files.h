#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>

#include "tracer/base/bytes.h"
#include "tracer/base/descriptor.h"
#include "tracer/base/error.h"

namespace branchfuzz {

namespace fs = std::filesystem;

/// A write has failed for want of space or quota, and may succeed later.
class DiskFull : public Error {
public:
    using Error::Error;
};

/// Nobody reads the pipe any more.
class ReaderGone : public Error {
public:
    using Error::Error;
};

/// A path as it may be shown in a message.
std::string shown(const fs::path& path);

/// Reads up to `limit` bytes. Throws an Error that names the file.
Bytes read_file(const fs::path& path, std::size_t limit = std::numeric_limits<std::size_t>::max());

/// Opens a file for writing, creating it; `flags` is O_TRUNC, O_APPEND or O_EXCL.
Descriptor open_for_writing(const fs::path& path, int flags);

/// `path` is only for the error.
void write_all(int fd, ByteView bytes, const fs::path& path);

/// Creates the folder `path` and those above it.
void make_folders(const fs::path& path);

/// What a file outlives. The machine's end takes a wait for the disk.
enum class Outlives : std::uint8_t { process, machine };

/// Has `fill` write the new file `staging`, which is to become `path`.
void stage_file(const fs::path& path, const std::function<void(int fd)>& fill,
                const fs::path& staging, Outlives outlives);
void rename_file(const fs::path& from, const fs::path& to);
/// Waits until the disk has the names in the folder; and until it has all of its file system.
void flush_folder(const fs::path& folder);
void flush_file_system(const fs::path& folder);

/// Has `fill` write the file `staging`, and renames it to `path`, which is thus whole or absent.
void write_by_rename(const fs::path& path, const std::function<void(int fd)>& fill,
                     const fs::path& staging, Outlives outlives = Outlives::process);
void write_by_rename(const fs::path& path, ByteView bytes, const fs::path& staging,
                     Outlives outlives = Outlives::process);

/// Whether `path` is `folder` or below it, by their names alone.
bool is_within(const fs::path& path, const fs::path& folder);

/// Whether this process's user owns the file.
bool is_users_own(const fs::path& path);

/// Our folder in the one that an XDG variable names, or else in `below_home`. Empty if the user has
/// no home.
fs::path user_folder(const char* variable, const fs::path& below_home);

}  // namespace branchfuzz
