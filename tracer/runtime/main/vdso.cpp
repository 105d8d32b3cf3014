#include "tracer/runtime/main/vdso.h"

#include <dlfcn.h>
#include <sys/mman.h>

namespace branchfuzz::runtime {

Vdso::Vdso(bool repeatable) {
    constexpr Address kVsyscallPage = 0xffffffffff600000;
    functions_[count_++] = {kVsyscallPage, SYS_gettimeofday};
    functions_[count_++] = {kVsyscallPage + 0x400, SYS_time};
    functions_[count_++] = {kVsyscallPage + 0x800, SYS_getcpu};
    add("__vdso_getcpu", SYS_getcpu);
    if (repeatable) add_varying();
}

Vdso::Vdso(Arena& arena, Elf64_auxv_t* auxiliary) {
    while (auxiliary->a_type != AT_NULL && auxiliary->a_type != AT_SYSINFO_EHDR) ++auxiliary;
    if (auxiliary->a_type == AT_NULL) return;
    std::uint64_t& start = auxiliary->a_un.a_val;
    const auto* const header = reinterpret_cast<const Elf64_Ehdr*>(start);
    const std::size_t size =
        abi::page_ceil(header->e_shoff + (header->e_shnum * sizeof(Elf64_Shdr)));
    void* const copy = std::memcpy(arena.allocate(size, abi::kPageSize), header, size);
    sys(SYS_mprotect, copy, size, PROT_READ);
    const Address shift = abi::to_word(copy) - start;
    start += shift;
    add("__vdso_getcpu", SYS_getcpu, shift);
    add("__vdso_clock_getres", SYS_clock_getres, shift);
    add_varying(shift);
}

void Vdso::add(const char* name, long call, Address shift) {
    static void* const kLibrary = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (void* function = kLibrary != nullptr ? dlsym(kLibrary, name) : nullptr)
        functions_[count_++] = {abi::to_word(function) + shift, call};
}

void Vdso::add_varying(Address shift) {
    add("__vdso_clock_gettime", SYS_clock_gettime, shift);
    add("__vdso_gettimeofday", SYS_gettimeofday, shift);
    add("__vdso_time", SYS_time, shift);
    // No such call: the C library then uses the system call, which the runtime answers.
    add("__vdso_getrandom", -1, shift);
}

bool Vdso::carry_out(Kernel& kernel, Thread& thread, long number) {
    Address return_address = 0;
    if (!read_guest(thread[Reg::rsp], return_address)) return false;
    const long result = kernel.call_from_vdso(thread, number);
    if (result == -EFAULT) return false;
    thread[Reg::rax] = result;
    thread[Reg::rsp] += sizeof return_address;
    thread.pc = return_address;
    thread.has_jumped = true;
    return true;
}

std::optional<long> Vdso::call_at(Address pc) const {
    for (const Function& function : std::span(functions_.data(), count_)) {
        if (function.pc == pc) return function.call;
    }
    return std::nullopt;
}

}  // namespace branchfuzz::runtime
