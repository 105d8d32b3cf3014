#include "tracer/sources/vdso.h"

#include <elf.h>
#include <sys/auxv.h>

namespace branchfuzz {

Module own_vdso() {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives its address as a number
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return {"[vdso]", {}};
    const std::size_t size = header->e_shoff + (header->e_shnum * sizeof(Elf64_Shdr));
    return {"[vdso]", CodeImage::parse({reinterpret_cast<const std::uint8_t*>(header), size})};
}

}  // namespace branchfuzz
