#include "tracer/image/module_file.h"

#include "tracer/image/elf_module.h"

namespace branchfuzz {

std::unique_ptr<ModuleFile> ModuleFile::open(const Module& module,
                                             const std::filesystem::path& debug_root) {
    return open_elf_module(module, debug_root);
}

}  // namespace branchfuzz
