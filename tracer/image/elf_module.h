#pragma once

#include "tracer/image/module_file.h"

namespace branchfuzz {

/// `ModuleFile::open` for ELF; null for any other format. Names come from .symtab, .dynsym, the PLT
/// and a separate debug file, which is found by build id or by .gnu_debuglink.
std::unique_ptr<ModuleFile> open_elf_module(const Module& module,
                                            const std::filesystem::path& debug_root);

/// The paths at which the debug file of the ELF file `module` is looked for.
std::vector<std::filesystem::path> debug_file_places(const std::filesystem::path& module);

}  // namespace branchfuzz
