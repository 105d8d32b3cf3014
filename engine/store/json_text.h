#pragma once

#include <nlohmann/json.hpp>

#include "tracer/base/text.h"

namespace branchfuzz {

/// JSON cannot hold bytes that are not UTF-8, so a text with those is given as `printable` does.
inline nlohmann::ordered_json text_json(std::string_view raw) {
    return is_utf8(raw) ? std::string(raw) : printable(raw);
}

}  // namespace branchfuzz
