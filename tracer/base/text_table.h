#pragma once

#include <string>
#include <vector>

namespace branchfuzz {

/// Columns of figures, aligned to the right, and a last one of any text.
class TextTable {
public:
    explicit TextTable(std::vector<std::string> headings) : rows_{std::move(headings)} {}

    /// The last cell is made printable.
    void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }

    [[nodiscard]] std::string text() const;

private:
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace branchfuzz
