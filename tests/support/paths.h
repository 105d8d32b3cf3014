#pragma once

#include <string>

#include "tracer/base/files.h"

namespace branchfuzz::testing {

inline fs::path source_path(const fs::path& relative) {
    return fs::path(BRANCHFUZZ_SOURCE_DIR) / relative;
}

inline fs::path build_path(const fs::path& relative) {
    return fs::path(BRANCHFUZZ_BINARY_DIR) / relative;
}

/// One of the small programs that the tests build.
inline std::string test_program(const std::string& name) {
    return build_path("programs") / name;
}

std::string read_text(const fs::path& path);

/// A new folder that is removed with all that is in it.
class TempFolder {
public:
    explicit TempFolder(const fs::path& parent = fs::temp_directory_path());
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;
    ~TempFolder();

    [[nodiscard]] const fs::path& path() const { return path_; }
    std::string operator/(const fs::path& name) const { return path_ / name; }

    /// Writes a file, with the folders above it, and returns its path.
    std::string write(const fs::path& name, std::string_view content) const;

private:
    fs::path path_;
};

}  // namespace branchfuzz::testing
