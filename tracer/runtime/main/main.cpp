/// branchfuzz-runtime: loads a program into its own process, and joins a CPU, the kernel and a feed
/// to run it.
#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tracer/runtime/main/program_starter.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

bool has_parameters(char** environment) {
    for (std::size_t i = 0; i < abi::kRuntimeParameters; ++i) {
        if (environment[i] == nullptr || environment[i][0] != abi::kHiddenPrefix) return false;
    }
    return true;
}

/// The kernel would write to the C library's area after every fork, at the cost of a page.
void unregister_rseq() {
    constexpr unsigned kOriginalSize = 32;
    char* const area = static_cast<char*>(__builtin_thread_pointer()) + __rseq_offset;
    sys(SYS_rseq, area, std::max(__rseq_size, kOriginalSize), RSEQ_FLAG_UNREGISTER, RSEQ_SIG);
}

Elf64_auxv_t* auxiliary_after(char** environment) {
    while (*environment != nullptr) ++environment;
    return reinterpret_cast<Elf64_auxv_t*>(environment + 1);
}

}  // namespace
}  // namespace branchfuzz::runtime

int main(int /*argc*/, char** argv, char** envp) {
    using namespace branchfuzz;
    using namespace branchfuzz::runtime;
    if (!has_parameters(envp)) {
        std::fputs("branchfuzz-runtime is a part of branchfuzz and cannot be run on its own.\n",
                   stderr);
        return 2;
    }
    // The environment's strings are about to become the guest's.
    static std::array<char*, 1> no_variables{};
    environ = no_variables.data();

    // It is never destroyed.
    alignas(ProgramStarter) static std::array<std::byte, sizeof(ProgramStarter)> storage;
    ProgramStarter& starter = *new (storage.data()) ProgramStarter(
        static_cast<int>(std::strtol(envp[0] + 1, nullptr, 10)),
        {argv, envp, auxiliary_after(envp)});
    abi::Channel& channel = starter.channel();
    serve::report_faults_to(channel);
    if ((getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0 || __builtin_cpu_supports("avx") == 0) {
        serve::refuse(channel,
                      {"the runtime needs the AVX and FSGSBASE instructions.\nUse Linux 5.9 or "
                       "later, on a CPU from 2015 or later."});
    }
    unregister_rseq();
    starter.start_first();
}
