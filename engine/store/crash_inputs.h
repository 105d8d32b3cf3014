/// The inputs of crashes, as fuzzers leave them.
#pragma once

#include "engine/store/crash_record.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

/// As `list_inputs`, but a campaign of ours or of AFL++'s gives the crashes of all its instances,
/// and the notes that fuzzers leave among crashes are left out.
std::vector<InputFile> list_crashes(const fs::path& path);

/// The file, or the input in it if it is a crash record. Throws an Error if it cannot be read.
Bytes read_crash_input(const InputFile& file);

/// Whether it is a record of a crash or a hang, or a fuzzer has saved it as one.
bool is_finding(const fs::path& path);

/// The schedule that a finding was made under, from its record or its name. Any other input has the
/// usual one. Throws an Error if it is a record that cannot be read.
Schedule schedule_of(const fs::path& finding);

/// As `read_input`, for a file that the user has given: a crash record stands for its input.
std::optional<Bytes> read_seed(const InputFile& file, std::size_t largest);

/// The one input at `path`. Throws an Error, which speaks of `verb`, if there are none or several.
InputFile find_one_crash(const fs::path& path, std::string_view verb);

/// The size of the largest of these inputs, up to the limit.
std::size_t largest_crash_input(const std::vector<InputFile>& files);

}  // namespace branchfuzz
