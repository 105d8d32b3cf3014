#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "tests/support/process.h"

namespace branchfuzz::testing {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

inline Words lines_of(const std::string& text) {
    Words lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

/// Runs the real program in a folder of its own.
class InFolder : public ::testing::Test {
protected:
    Finished branchfuzz(const Words& options, const Words& target = {}) {
        return run(branchfuzz_command(options, target), folder_.path());
    }

    Finished replay(const std::string& input, Words options = {},
                    const std::string& program = "bug_zoo") {
        folder_.write("input", input);
        options.insert(options.begin(), {"replay", "-i", "input"});
        return branchfuzz(options, {test_program(program)});
    }

    TempFolder folder_;
    const Words zoo_{test_program("bug_zoo")};
    /// Enough to overrun bug_zoo's buffers, and no address.
    const std::string filler_ = std::string(40, 'A');
};

}  // namespace branchfuzz::testing
