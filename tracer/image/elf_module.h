#pragma once

#include "tracer/image/module_file.h"

namespace branchfuzz {

/// `ModuleFile::open` for ELF; null for any other format. Names come from .symtab, .dynsym, the PLT
/// and a separate debug file, which is found by build id or by .gnu_debuglink.
std::unique_ptr<ModuleFile> open_elf_module(const Module& module,
                                            const std::filesystem::path& debug_root);

}  // namespace branchfuzz
