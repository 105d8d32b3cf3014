#pragma once

#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {

inline Words lines_of(const std::string& text) {
    std::istringstream stream(text);
    Words lines;
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

/// The first of `rows` whose `key` is `value`.
inline nlohmann::json row_of(const nlohmann::json& rows, const char* key,
                             const std::string& value) {
    for (const nlohmann::json& row : rows) {
        if (row.at(key) == value) return row;
    }
    ADD_FAILURE() << "no row has the " << key << ' ' << value;
    return nlohmann::json::object();
}

/// Runs `cov` and `cmin` on programs/sample.cpp.
class Coverage : public CommandLine {
protected:
    /// Each is named for its content.
    void seeds(const Words& contents) {
        for (const std::string& content : contents) seed(content, content);
    }

    /// Fails the test unless `cov` succeeds.
    std::string report(const Words& options, const std::string& program = test_program("sample")) {
        const Finished finished = cov(options, {program});
        EXPECT_EQ(finished.status, 0) << finished.err;
        return finished.out;
    }

    Finished branchfuzz(const Words& options) {
        return run(branchfuzz_command(options, {sample_}), folder_.path());
    }

    /// The names in a folder, in order.
    [[nodiscard]] Words names_in(const std::string& folder) const {
        Words names;
        for (const InputFile& file : list_inputs(folder_ / folder))
            names.push_back(file.path.filename());
        return names;
    }

    const std::string sample_ = test_program("sample");
};

}  // namespace branchfuzz::testing
