#pragma once

#include <nlohmann/json.hpp>

#include "tracer/base/text.h"

namespace branchfuzz {

/// JSON cannot hold bytes that are not UTF-8, so a text with those is given as `printable` does.
inline nlohmann::ordered_json text_json(std::string_view raw) {
    using Json = nlohmann::ordered_json;
    std::string shown = printable(raw);
    try {
        if (shown != raw) std::ignore = Json(raw).dump();
        return raw;
    } catch (const Json::type_error&) {
        return shown;
    }
}

}  // namespace branchfuzz
