/// A record's section of code: one module's function starts, and the pages of it that ran.
#pragma once

#include <set>

#include "tracer/image/code_image.h"
#include "tracer/model/location.h"

namespace branchfuzz {

/// `pages` may hold those of other modules too.
Bytes format_code(ModuleId id, const CodeImage& image, const std::set<Location>& pages);

/// Throws DamagedRecord.
CodeImage parse_code(ByteView bytes, std::string identity, std::uint64_t link_address);

}  // namespace branchfuzz
