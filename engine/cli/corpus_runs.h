/// What the verbs that run a whole corpus share.
#pragma once

#include <string>
#include <vector>

#include "engine/cli/target_options.h"
#include "engine/coverage/corpus_runner.h"

namespace branchfuzz {

/// Throws an Error if there is no file at `path` or below it.
std::vector<InputFile> list_corpus(const fs::path& path);

/// Copies of `target` that suit `files`. `workers` is the text of -j.
CorpusRunner make_corpus_runner(const Target& target, ModuleSet& modules,
                                const std::vector<InputFile>& files, const std::string& workers);

/// Throws an Error if no input was traced, and warns if the program ignored its input.
void check_runs(const std::vector<InputResult>& results, const Target& target);

/// After all runs. Throws an Error if a --module has matched nothing.
void check_modules(const CorpusRunner& runner, const Target& target);

}  // namespace branchfuzz
