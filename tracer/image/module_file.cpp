#include "tracer/image/module_file.h"

#include "tracer/image/elf_module.h"
#include "tracer/image/pe_module.h"

namespace branchfuzz {

std::unique_ptr<ModuleFile> ModuleFile::open(const Module& module,
                                             const std::filesystem::path& debug_root) {
    if (std::unique_ptr<ModuleFile> pe = open_pe_module(module)) return pe;
    return open_elf_module(module, debug_root);
}

}  // namespace branchfuzz
