#pragma once

#include <array>
#include <vector>

#include "tracer/windows/agent/debuggee.h"

namespace branchfuzz::agent {

/// The program's file, found as Windows would. Throws a Failure if there is none.
std::wstring find_program(const protocol::Launch& launch);

/// A private folder for the target, with its input and its output. It goes with this object.
class Workspace {
public:
    Workspace(const protocol::Launch& launch, EngineLink& link);
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace();

    /// The user's arguments, with the input's path for `@@` and relative paths made to work.
    [[nodiscard]] std::vector<std::wstring> arguments() const;
    /// Removes what the last run has left, and says how to start `words` with this input. `extra`
    /// holds variables, as NAME=VALUE.
    StartPlan prepare(const std::vector<std::wstring>& words, std::string_view input,
                      const std::vector<std::wstring>& extra);

    /// False only if the program cannot have seen its input: Windows does not tell of opened files.
    [[nodiscard]] bool may_have_read_input() const;
    /// Sends what the program has printed since the last call, if that is wanted.
    void send_output();

private:
    [[nodiscard]] std::wstring environment(const std::vector<std::wstring>& extra) const;

    const protocol::Launch& launch_;
    EngineLink& link_;
    std::wstring root_;
    std::wstring private_folder_;
    std::wstring folder_;
    std::wstring input_path_;
    bool input_is_named_ = false;
    bool has_kept_original_ = false;
    Handle standard_input_;
    std::array<Handle, 2> outputs_;
};

}  // namespace branchfuzz::agent
