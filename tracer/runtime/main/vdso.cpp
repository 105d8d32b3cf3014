#include "tracer/runtime/main/vdso.h"

#include <dlfcn.h>

namespace branchfuzz::runtime {

Vdso::Vdso(bool repeatable) {
    constexpr Address kVsyscallPage = 0xffffffffff600000;
    functions_[count_++] = {kVsyscallPage, SYS_gettimeofday};
    functions_[count_++] = {kVsyscallPage + 0x400, SYS_time};
    functions_[count_++] = {kVsyscallPage + 0x800, SYS_getcpu};

    void* const vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (vdso == nullptr) return;
    const auto add = [&](const char* name, long call) {
        if (void* function = dlsym(vdso, name))
            functions_[count_++] = {abi::to_word(function), call};
    };
    add("__vdso_getcpu", SYS_getcpu);
    if (!repeatable) return;
    add("__vdso_clock_gettime", SYS_clock_gettime);
    add("__vdso_gettimeofday", SYS_gettimeofday);
    add("__vdso_time", SYS_time);
    // No such call: the C library then uses the system call, which the runtime answers.
    add("__vdso_getrandom", -1);
}

std::optional<long> Vdso::call_at(Address pc) const {
    for (const Function& function : std::span(functions_.data(), count_)) {
        if (function.pc == pc) return function.call;
    }
    return std::nullopt;
}

}  // namespace branchfuzz::runtime
