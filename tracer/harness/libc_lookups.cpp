/// Makes the C library's own names for its allocator lead to the guarded heap.
///
/// Preloading wins only the usual search for a name. A plug-in that is loaded with RTLD_DEEPBIND
/// looks in the C library first, and would give our blocks to that library's `free`. So the
/// addresses are changed in this process's copy of its table of symbols. No code is changed.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <string_view>

#include "tracer/abi/c_library.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz {
namespace {

using abi::to_word;

/// This library's function for the C library's symbol `name`, or 0.
std::uint64_t replacement_for(std::string_view name) {
    constexpr std::string_view kAlias = "__libc_";
    if (name.starts_with(kAlias)) name.remove_prefix(kAlias.size());
    const std::array<std::uint64_t, abi::kAllocatorNames.size()> functions{
        to_word(&malloc),         to_word(&free),
        to_word(&calloc),         to_word(&realloc),
        to_word(&memalign),       to_word(&aligned_alloc),
        to_word(&posix_memalign), to_word(&valloc),
        to_word(&pvalloc),        to_word(&malloc_usable_size)};
    for (std::size_t i = 0; i < functions.size(); ++i) {
        if (abi::kAllocatorNames[i] == name) return functions[i];
    }
    return 0;
}

/// What the library's loader gave the page at `address`.
int protection_at(const link_map& library, std::uint64_t address) {
    const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(library.l_addr);
    const auto* const segments =
        reinterpret_cast<const Elf64_Phdr*>(library.l_addr + header.e_phoff);
    for (const Elf64_Phdr* segment = segments; segment < segments + header.e_phnum; ++segment) {
        if (segment->p_type == PT_LOAD &&
            address - library.l_addr - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
    return PROT_READ;
}

[[gnu::constructor]] void redirect_lookups() {
    link_map* library = nullptr;
    void* const handle = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0)
        return;
    std::uint64_t symbols = 0;
    std::uint64_t names = 0;
    for (const Elf64_Dyn* entry = library->l_ld; entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_SYMTAB) symbols = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
    }
    // The linker puts the names straight after the symbols.
    const std::uint64_t start = abi::page_floor(symbols);
    const int protection = protection_at(*library, symbols);
    if (symbols == 0 || names <= symbols ||
        abi::sys(SYS_mprotect, start, names - start, protection | PROT_WRITE) != 0)
        return;
    for (auto* symbol = reinterpret_cast<Elf64_Sym*>(symbols); to_word(symbol + 1) <= names;
         ++symbol) {
        const std::uint64_t ours =
            replacement_for(reinterpret_cast<const char*>(names + symbol->st_name));
        if (ours != 0 && symbol->st_shndx != SHN_UNDEF) symbol->st_value = ours - library->l_addr;
    }
    abi::sys(SYS_mprotect, start, names - start, protection);
}

}  // namespace
}  // namespace branchfuzz
