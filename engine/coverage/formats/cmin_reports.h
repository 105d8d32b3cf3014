/// The reports of `cmin`.
#pragma once

#include <string>
#include <vector>

#include "engine/store/input_files.h"

namespace branchfuzz {

/// Inputs that have been copied to a folder.
struct CopiedInputs {
    std::vector<InputFile> files;
    fs::path folder{};
    /// For each file, its copy.
    std::vector<fs::path> copies{};
};

/// What `cmin` has made of a corpus.
struct MinimisedCorpus {
    const std::vector<InputFile>& inputs;
    /// Those of the inputs that exit.
    std::size_t edges = 0;
    bool has_buckets = false;
    CopiedInputs kept{};
    CopiedInputs crashes{};
    CopiedInputs hangs{};
};

std::string text_report(const MinimisedCorpus& corpus);
std::string json_report(const MinimisedCorpus& corpus);

}  // namespace branchfuzz
