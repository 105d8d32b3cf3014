#pragma once

#include <gmock/gmock.h>

#include "engine/store/input_files.h"
#include "tests/support/process.h"

namespace branchfuzz::testing {

using ::testing::HasSubstr;
using ::testing::Not;

/// Runs the real program in a folder of its own, with seeds in `in` and the campaign in `out`.
class CommandLine : public ::testing::Test {
protected:
    CommandLine() { fs::create_directory(folder_ / "in"); }

    void seed(const std::string& name, std::string_view content) {
        folder_.write("in/" + name, content);
    }

    void copy_seeds(const std::string& kind) {
        fs::copy(source_path("corpus/" + kind), folder_ / "in");
    }

    static Words fuzz_command(Words options, const Words& target) {
        options.insert(options.begin(), {"fuzz", "-i", "in", "-o", "out", "-j", "1", "-s", "1"});
        return branchfuzz_command(options, target);
    }
    Finished fuzz(const Words& options, const Words& target) {
        return run(fuzz_command(options, target), folder_.path());
    }
    Finished cov(Words options, const Words& target) {
        options.insert(options.begin(), {"cov", "-i", "in"});
        return run(branchfuzz_command(options, target), folder_.path());
    }

    /// The paths of the files in one of the campaign's folders.
    [[nodiscard]] std::vector<fs::path> saved(const std::string& kind,
                                              const std::string& instance = "default") const {
        std::vector<fs::path> paths;
        const fs::path shelf = folder_.path() / "out" / instance / kind;
        if (!fs::exists(shelf)) return paths;
        for (const InputFile& file : list_inputs(shelf)) paths.push_back(file.path);
        return paths;
    }
    [[nodiscard]] Words contents(const std::string& kind,
                                 const std::string& instance = "default") const {
        Words texts;
        for (const fs::path& path : saved(kind, instance)) texts.push_back(read_text(path));
        return texts;
    }
    [[nodiscard]] double stat(const std::string& key) const {
        return std::stod(read_stats(folder_ / "out").at(key));
    }

    TempFolder folder_;
    const std::string puppet_ = test_program("puppet");
    const Words tagfile_{build_path("harnesses/tagfile"), "@@"};
};

}  // namespace branchfuzz::testing
