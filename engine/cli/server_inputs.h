#pragma once

#include "engine/cli/target.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

/// For a target with --socket, puts the conversations of each capture in its place. Any other
/// target may well be one that reads captures. One that gives none is skipped with a warning,
/// unless nothing else is left; then this throws an Error.
std::vector<InputFile> open_captures(Target& target, std::vector<InputFile> files);

/// The same for a verb that takes one input. It takes a capture's first conversation.
InputFile open_capture(Target& target, const InputFile& file);

}  // namespace branchfuzz
