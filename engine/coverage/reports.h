#pragma once

#include <string>

#include "engine/coverage/corpus_coverage.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// `FROM TO COUNT`, one edge a line, in order of module name and offset.
std::string edges_report(const CorpusCoverage& coverage, const ModuleSet& modules);

/// For a person: the edges in each module, and how the runs ended.
std::string text_report(const CorpusCoverage& coverage, const ModuleSet& modules);

}  // namespace branchfuzz
