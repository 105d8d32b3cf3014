#pragma once

#include <filesystem>

#include "tracer/base/bytes.h"

namespace branchfuzz {

struct ProgramTraits {
    /// It was built with a sanitizer that has a heap of its own.
    bool replaces_malloc = false;
    bool is_static = false;
};

/// Throws an Error that says why, unless `path` is an x86-64 program, or a script for one, that can
/// be executed.
ProgramTraits check_program(const std::filesystem::path& path);

/// The same for a library, which must name LLVMFuzzerTestOneInput.
ProgramTraits check_harness(const std::filesystem::path& path);

/// Whether a file that starts with `head` is an ELF or a PE file. kModuleHeadSize bytes tell.
constexpr std::size_t kModuleHeadSize = 4;
bool starts_as_module(ByteView head);

}  // namespace branchfuzz
