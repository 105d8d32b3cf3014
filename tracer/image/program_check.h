#pragma once

#include <filesystem>

namespace branchfuzz {

struct ProgramTraits {
    /// It was built with a sanitizer, whose reports must be made to abort.
    bool sanitized = false;
    bool is_static = false;
};

/// Throws an Error that says why, unless `path` is an x86-64 program, or a script for one, that can
/// be executed.
ProgramTraits check_program(const std::filesystem::path& path);

/// The same for a library, which must name LLVMFuzzerTestOneInput.
ProgramTraits check_harness(const std::filesystem::path& path);

}  // namespace branchfuzz
