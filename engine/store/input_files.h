#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

struct InputFile {
    fs::path path;
    std::size_t size = 0;
    /// Set for one conversation of a capture. The path is then the capture's, with `#` and a
    /// number.
    std::shared_ptr<const Bytes> content{};
};

/// The file at `path`, or the files anywhere below it, in order of name. A campaign gives only its
/// queue. Hidden folders are left out, and what is no regular file is skipped with a warning.
/// Throws an Error if `path` itself cannot be read, and warns if it is one of our reports.
std::vector<InputFile> list_inputs(const fs::path& path);

/// The whole file; or nothing, with a warning that names it, if it cannot be read or is over
/// `largest`.
std::optional<Bytes> read_input(const InputFile& file, std::size_t largest);

}  // namespace branchfuzz
