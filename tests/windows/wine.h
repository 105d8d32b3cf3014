#pragma once

#include "tests/support/process.h"

namespace branchfuzz::testing {

/// One of the files of the cross build, such as "tests/puppet.exe".
inline std::string windows_file(const fs::path& name) {
    return build_path("windows") / name;
}

/// A Wine server with a prefix of its own in the build folder, for this process and its children.
class Wine {
public:
    explicit Wine(const std::string& name);
    Wine(const Wine&) = delete;
    Wine& operator=(const Wine&) = delete;
    ~Wine();

    /// For --agent.
    static std::string agent(const fs::path& name = "branchfuzz-agent.exe");
    /// As Windows programs name it.
    static std::string path_of(std::string path);

private:
    TempFolder cache_;
};

}  // namespace branchfuzz::testing
