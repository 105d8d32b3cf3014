#include "tracer/base/text_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/text.h"

namespace branchfuzz {

std::string TextTable::text() const {
    std::vector<std::size_t> widths(rows_.front().size() - 1);
    for (const auto& row : rows_) {
        for (std::size_t i = 0; i < widths.size(); ++i)
            widths[i] = std::max(widths[i], row[i].size());
    }
    std::string text;
    for (const auto& row : rows_) {
        for (std::size_t i = 0; i < widths.size(); ++i)
            text += fmt::format("  {:>{}}", row[i], widths[i]);
        text += "  " + printable(row.back()) + '\n';
    }
    return text;
}

}  // namespace branchfuzz
