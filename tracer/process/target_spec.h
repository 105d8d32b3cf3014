#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tracer/abi/conversation.h"
#include "tracer/abi/function.h"
#include "tracer/base/bytes.h"
#include "tracer/marks/function_place.h"
#include "tracer/model/kinds.h"
#include "tracer/model/outcome.h"
#include "tracer/process/environment.h"
#include "tracer/process/feed.h"

namespace branchfuzz {

class UsedPaths;

/// In Unix seconds, and the same for as long as this process lives. A fixed date would make files
/// seem to be from the future, and licences and certificates not yet valid.
std::int64_t coming_midnight();

/// How the translator runs a program's threads: one at a time under a schedule, or as Linux does.
enum class Threading : std::uint8_t { turns, real };

/// The programs that only lead to the one that takes the input, such as a script's shell.
struct Launchers {
    bool operator==(const Launchers&) const = default;

    /// Real paths. Nothing is covered in their processes.
    std::vector<std::string> paths;
    /// Unless empty, the program in whose process the snapshot is taken, although that is a child
    /// of theirs; and how often they execute it before the time that counts.
    std::string followed_program{};
    std::uint32_t followed_after = 0;
};

/// What --function and the options that go with it say.
struct FunctionSpec {
    [[nodiscard]] bool is_given() const { return !place.empty(); }
    [[nodiscard]] bool has_data() const { return data != abi::kNoRegister; }
    [[nodiscard]] FunctionPlace start() const { return {"--function", place, until.empty()}; }
    [[nodiscard]] FunctionPlace end() const { return {"--until", until}; }

    std::string place;
    std::string until{};
    /// Registers, as abi::FunctionSettings has them.
    std::uint8_t data = abi::kNoRegister;
    std::uint8_t size = abi::kNoRegister;
    Bytes lead_in{};
    bool only_reaches = false;
};

/// A program and how to run it, as the user gave it. One description serves every verb and tracer.
struct TargetSpec {
    /// The program and its arguments. `@@` stands for the input's path.
    std::vector<std::string> command;
    /// The folder that the user's relative paths start from.
    std::filesystem::path base_folder;
    Mode mode = Mode::automatic;
    /// Never null.
    const Feed* feed = &Feed::file();
    /// That of the socket feed; else none.
    abi::Endpoint endpoint;
    /// That of the function feed.
    FunctionSpec function{};
    bool guard_heap = false;
    /// Only the translator makes them.
    abi::Checks checks = abi::Checks::none;
    /// The places of memory errors that any other outranks.
    std::vector<std::string> known_errors{};
    /// Patterns that choose the covered modules.
    std::vector<std::string> modules;
    /// In bytes; 0 is no limit.
    std::uint64_t memory_limit = 0;
    /// Where the program expects its input.
    std::string input_file;
    std::string extension;
    /// Unless empty, the standard input of a program whose own input is a file.
    std::string stdin_file;
    Threading threading = Threading::turns;
    /// The variables that it gets unasked.
    Environment base_environment = small_environment();
    /// It gets all of this process's variables, beneath those.
    bool inherits_environment = false;
    /// Those of --env, on top of both. A name alone is of a variable that is not set here.
    Environment environment;
    /// Where its repeatable clock starts, in Unix seconds, unless BRANCHFUZZ_DATE is set.
    std::int64_t date = coming_midnight();
    /// Exit statuses that are findings.
    std::vector<std::uint32_t> crash_statuses;
    std::string working_folder;
    std::vector<std::string> writable_paths;
    bool allow_network = false;
    bool sandbox = true;
    /// The user has not seen to this command, so it is not run unless it can be contained.
    bool must_contain = false;
    bool repeatable = true;
    /// Unless empty, no snapshot is taken. It continues "because".
    std::string snapshot_refusal;
    /// How long the program may take to get to its snapshot, not counting translation.
    Duration snapshot_patience = std::chrono::seconds(60);
    /// How long it is known to take. A run that has to repeat that gets more time.
    Duration start_up_time{};
    /// As an earlier copy has found it (abi::Control), which spares this one its restarts.
    std::uint32_t snapshot_before = 0;
    Launchers launchers;
    /// The translator keeps a survey (tracer/abi/survey.h), which slows runs.
    bool surveys = false;
    /// It notes which functions are given the input (tracer/abi/function.h).
    bool finds_functions = false;
    /// Unless null, it is told which paths the target uses (tracer/model/used_paths.h).
    std::shared_ptr<UsedPaths> used_paths{};
    /// Where the program's output goes; empty discards it.
    std::string stdout_file;
    std::string stderr_file;

    [[nodiscard]] std::filesystem::path resolve(const std::filesystem::path& path) const {
        return (base_folder / path).lexically_normal();
    }
    /// The command is one word, a library's path.
    [[nodiscard]] bool names_library() const { return feed->subject() == Feed::Subject::library; }
    /// The program's file, found as a shell would. Throws an Error if PATH has none.
    [[nodiscard]] std::filesystem::path program() const;
    [[nodiscard]] bool names_input_in_command() const;
    [[nodiscard]] bool has_input_on_stdin() const {
        return !endpoint && input_file.empty() && !names_input_in_command() &&
               (stdin_file.empty() || !function.has_data());
    }
    /// The input's path is outside the private folder, so only one run can use it at a time.
    [[nodiscard]] bool shares_input_path() const;
    /// That path, if it is outside.
    [[nodiscard]] std::filesystem::path shared_input_path() const {
        return resolve(std::filesystem::path(working_folder) / input_file);
    }
    /// Where the input is put. A relative path starts from the private folder.
    [[nodiscard]] std::filesystem::path input_path() const;
    /// The value that the program gets for a variable; null if none.
    [[nodiscard]] const char* variable(std::string_view name) const;
    /// Turns an exit with one of `crash_statuses` into a crash.
    void judge_status(Outcome& outcome) const;
};

/// A word of a command, with `input` for each `@@`.
std::string with_input(std::string argument, const std::string& input);

}  // namespace branchfuzz
