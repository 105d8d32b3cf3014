#pragma once

#include <string>

#include "engine/coverage/corpus_coverage.h"

namespace branchfuzz {

/// `FROM TO COUNT`, one edge a line, in order of module name and offset.
std::string edges_report(const CorpusCoverage& coverage, const ModuleSet& modules);

}  // namespace branchfuzz
