#pragma once

#include <string>
#include <vector>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// Throws an Error if writing to `output` would change `inputs`.
void check_apart(const fs::path& output, const fs::path& inputs);

/// Makes the folder. Throws an Error if it cannot be written, or holds anything.
void make_empty_folder(const fs::path& folder);

/// For each input, a file name that no other has, and that stays legal with `suffix` after it. It
/// is the input's own if that is free; else it gets a number, as in `seed.2.png`.
std::vector<std::string> distinct_names(const std::vector<InputFile>& files,
                                        std::string_view suffix = {});

/// Copies files into a folder, which is made if need be. Nothing there is overwritten: a file that
/// is there already is left, and one whose name is in use gets a number. Returns the copies.
std::vector<fs::path> copy_inputs(const std::vector<InputFile>& files, const fs::path& folder);

}  // namespace branchfuzz
