/// The reports that branchfuzz has written, when they come back as files. Limit: 256 MiB.
#pragma once

#include <optional>
#include <string>

#include "tracer/base/files.h"

namespace branchfuzz {

/// As UTF-8, even if PowerShell has saved it as UTF-16. Throws an Error that names the file.
std::string read_report(const fs::path& path);

/// Such as "a JSON report of `triage`"; nothing if the text is no report of ours.
std::optional<std::string> describe_report(std::string_view text);

/// The same for a file. Nothing unless it is a regular one that can be read.
std::optional<std::string> describe_report_at(const fs::path& path);

}  // namespace branchfuzz
