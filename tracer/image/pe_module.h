#pragma once

#include "tracer/image/module_file.h"

namespace branchfuzz {

/// As `ModuleFile::open`, for a PE file. Its names are its exports, its COFF symbols and its
/// imports; it has lines only if it has DWARF.
std::unique_ptr<ModuleFile> open_pe_module(const Module& module);

}  // namespace branchfuzz
