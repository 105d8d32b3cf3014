#pragma once

#include <fmt/core.h>

#include "engine/store/crash_record.h"
#include "tracer/base/text.h"

namespace branchfuzz {

/// Such as `parse+0x1c (reader.c:12)`, or as much of that as is known. It is safe to print.
inline std::string place_name_text(const PlaceName& name) {
    if (name.file.empty()) return printable(name.function);
    return fmt::format("{}{}({}:{})", printable(name.function), name.function.empty() ? "" : " ",
                       shown(fs::path(name.file).filename()), name.line);
}

}  // namespace branchfuzz
