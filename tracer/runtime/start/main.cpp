/// branchfuzz-runtime: loads a program into its own process and runs it translated.
#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "tracer/abi/runtime_start.h"
#include "tracer/runtime/dispatcher.h"
#include "tracer/runtime/guest/memory_calls.h"
#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/start/fork_server.h"
#include "tracer/runtime/start/loader.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

StartStack start_stack;
abi::Role role;
// Never destroyed, and not on the first stack, which becomes the guest's.
alignas(Runtime) std::array<std::byte, sizeof(Runtime)> runtime_storage;
alignas(ForkServer) std::array<std::byte, sizeof(ForkServer)> server_storage;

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

void limit_memory(const Runtime& runtime) {
    const std::uint64_t bytes = runtime.channel.settings.memory_limit;
    const rlimit limit{bytes, bytes};
    if (bytes != 0) do_resource_limit(runtime, {SYS_setrlimit, {RLIMIT_AS, abi::to_word(&limit)}});
}

void start_guest(Context* context) {
    auto& thread = static_cast<Thread&>(*context);
    Runtime& runtime = Runtime::instance();
    if (role != abi::Role::descendant) {
        std::construct_at(&runtime.shared.run);
        runtime.file_dates.begin_run(0);
        limit_memory(runtime);
    }
    // The thread keeps its id across execve, but its layout is new.
    runtime.shared.run.stream.layout_version = 0;
    capture_signals(thread);
    const Address entry = load_program(runtime, thread, start_stack);
    if (role != abi::Role::fork_server) runtime.translator.adopt_saved(runtime.program.view());
    if (role == abi::Role::fork_server) {
        runtime.fork_server =
            std::construct_at(reinterpret_cast<ForkServer*>(server_storage.data()), runtime);
        runtime.fork_point = entry;
    }
    run_guest(runtime, thread);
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
    role = static_cast<abi::Role>(envp[1][1]);
    start_stack = {argv, envp, abi::to_word(__builtin_frame_address(0)) - abi::kPageSize};

    Runtime& runtime = *std::construct_at(reinterpret_cast<Runtime*>(runtime_storage.data()),
                                          static_cast<int>(std::strtol(envp[0] + 1, nullptr, 10)));
    if ((getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0 || __builtin_cpu_supports("avx") == 0) {
        serve::refuse(runtime.channel,
                      {"the translator needs the AVX and FSGSBASE instructions.\nUse Linux 5.9 or "
                       "later, on a CPU from 2015 or later."});
    }
    unregister_rseq();
    Thread* const thread = runtime.claim_thread();
    if (thread == nullptr) serve::refuse(runtime.channel, {"the translator is out of memory."});
    thread->attach();
    call_on_stack(thread->stack_top(), start_guest, thread);
}
