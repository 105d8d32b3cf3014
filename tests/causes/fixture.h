#pragma once

#include <nlohmann/json.hpp>

#include "tests/replay/fixture.h"

namespace branchfuzz::testing {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// An input for the programs with planted bugs.
inline std::string planted_input(char bug, int way = 0) {
    std::string input(64, '5');
    input[0] = bug;
    input[1] = static_cast<char>(way);
    input[7] = input[12] = 'x';
    // A callback that the CPU takes for an address, the end of a number, and the greater of two.
    if (bug == 'a') input[30] = input[31] = 0;
    if (bug == 'g') input[36] = 0;
    if (bug == 'r') input[38] = '9';
    return input;
}

inline Words planted(const std::string& build = "named") {
    return {test_program("planted_" + build), "@@"};
}

inline std::string cause_source(const std::string& name) {
    return source_path("tests/causes/programs/" + name);
}

class Causes : public InFolder {
protected:
    /// What a verb prints with --format json.
    Json report(Words options, const Words& target = {}) {
        options.insert(options.end(), {"--format", "json"});
        const Finished finished = branchfuzz(options, target);
        EXPECT_LE(finished.status, 1) << finished.err;
        return Json::parse(finished.out);
    }

    Json cause_of(const std::string& input, const Words& target, Words options = {}) {
        folder_.write("input", input);
        options.insert(options.begin(), {"replay", "-i", "input"});
        return report(options, target).at("cause");
    }
};

}  // namespace branchfuzz::testing
