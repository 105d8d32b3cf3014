#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// Writes an object a row at a time, and so never holds a large one as a tree. The text is
/// ASCII and holds no `<`, so a page can embed it.
class JsonDocument {
public:
    using Json = nlohmann::ordered_json;

    static constexpr int kFormat = 1;

    JsonDocument() { append(kFormat); }

    void add(std::string_view key, const Json& value) {
        text_ += fmt::format(",\n\"{}\": ", key);
        append(value);
    }

    template <typename Rows, typename Convert>
    void add_rows(std::string_view key, const Rows& rows, Convert convert) {
        text_ += fmt::format(",\n\"{}\": [", key);
        for (const auto& row : rows) {
            text_ += text_.back() == '[' ? "\n  " : ",\n  ";
            append(convert(row));
        }
        text_ += "\n]";
    }

    std::string finish() { return std::move(text_ += "\n}\n"); }

private:
    void append(const Json& value) {
        for (const char each : value.dump(-1, ' ', true)) {
            if (each == '<') {
                text_ += "\\u003c";
            } else {
                text_ += each;
            }
        }
    }

    std::string text_ = "{\n\"format\": ";
};

inline JsonDocument::Json share_json(const Share& share) {
    return {{"covered", share.covered}, {"total", share.total}};
}

}  // namespace branchfuzz
