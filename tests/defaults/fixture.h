#pragma once

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Defaults : public CommandLine {
protected:
    /// `before` is a command that runs the rest, such as `env`.
    Finished under(Words before, const Words& command) const {
        before.insert(before.end(), command.begin(), command.end());
        return run(before, folder_.path());
    }
    Finished verb(const Words& options, const Words& target = {}) const {
        return under({}, branchfuzz_command(options, target));
    }

    /// Puts a copy of one of the tests' programs at `path`, as a build does: by a rename.
    void install(const std::string& program, const std::string& path,
                 std::string_view tail = "") const {
        const std::string staged =
            folder_.write(path + ".new", read_text(program) + std::string(tail));
        fs::permissions(staged, fs::perms::owner_all);
        fs::rename(staged, folder_ / path);
    }

    static void expect_refusal(const Finished& finished, const std::string& message) {
        EXPECT_EQ(finished.status, 2);
        EXPECT_THAT(finished.err, HasSubstr(message));
    }

    [[nodiscard]] std::string text_of(const std::string& path) const {
        return read_text(folder_ / path);
    }

    const std::string hazards_ = test_program("hazards");
    const std::string record_ = "out/default/records/crashes-000000.record";
};

/// With the parameter, as on a kernel that lacks those parts.
class OnEachKernel : public Defaults, public ::testing::WithParamInterface<std::string> {
protected:
    [[nodiscard]] static Words on_kernel(Words command) {
        command.insert(command.begin(), {test_program("older_kernel"), GetParam()});
        return command;
    }
    Finished cover(Words options, const Words& target) const {
        options.insert(options.begin(), {"cov", "-i", "in"});
        return under({}, on_kernel(branchfuzz_command(options, target)));
    }
    bool succeeds(const Words& options, const Words& target) const {
        const Finished finished = cover(options, target);
        EXPECT_THAT(finished.out, HasSubstr("exited with status")) << finished.err;
        return finished.out.find("exited with status 0") != std::string::npos;
    }
    [[nodiscard]] bool contains_files() const {
        return under({}, on_kernel(branchfuzz_command({"doctor"}))).out.find("writes only") !=
               std::string::npos;
    }
};

}  // namespace branchfuzz::testing
