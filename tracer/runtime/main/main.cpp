/// branchfuzz-runtime: loads a program into its own process, and joins a CPU, the kernel and a feed
/// to run it.
#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/rseq.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tracer/abi/runtime_start.h"
#include "tracer/runtime/kernel/process/attribute_calls.h"
#include "tracer/runtime/kernel/process/exec.h"
#include "tracer/runtime/main/fork_server.h"
#include "tracer/runtime/main/loader.h"
#include "tracer/runtime/main/program_record.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// What is made on the first stack, which then becomes the guest's.
struct Beginning : Context {
    Beginning(int id, const StartStack& start_stack)
        : channel_id(id),
          role(static_cast<abi::Role>(start_stack.environment[1][1])),
          stack(start_stack),
          cache(id),
          vdso(cache.channel().settings.repeatable),
          arena(cache.arena()) {}

    int channel_id;
    abi::Role role;
    StartStack stack;
    CodeCache cache;
    Vdso vdso;
    Arena arena;
    AddressSpace& space = arena.make<AddressSpace>(arena);
};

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

bool is_launcher(const abi::Settings& settings, std::string_view program) {
    bool is_listed = false;
    for (const char* path : settings.launchers) is_listed = is_listed || path == program;
    return is_listed;
}

void begin_target(abi::Channel& channel, SharedArea& shared) {
    std::construct_at(&shared.stream);
    shared.run.start(channel);
    shared.start_up.begin();
    channel.survey.program_count = 0;
}

/// Gives the process the ids that it has in every mode. A server is the parent of its own runs.
void name_process(Kernel& kernel, Thread& thread, bool is_server, bool is_followed) {
    ProcessTable& processes = kernel.run().processes;
    const pid_t own = thread.host->tid();
    kernel.facts().id = thread.tid = processes.to_guest(own);
    if (own != processes.first_id() && !is_followed) return;
    const auto parent = static_cast<pid_t>(sys(SYS_getppid));
    kernel.facts().parent = is_server && thread.tid != own ? own : processes.to_guest(parent);
    if (!is_followed) return;
    if (const auto milestone = processes.oldest_relative()) start_again_before(kernel, *milestone);
    processes.take_over();
}

/// Its files are closed before the guest starts.
Kernel& set_up(Beginning& beginning, Thread& thread) {
    abi::Channel& channel = beginning.cache.channel();
    SharedArea& shared = SharedArea::of(channel);
    Arena& arena = beginning.arena;
    const abi::Role role = beginning.role;
    const bool is_first_program = role == abi::Role::fork_server || role == abi::Role::run;
    if (is_first_program) begin_target(channel, shared);
    // The thread keeps its id across execve, but its layout is new.
    shared.stream.layout_version = 0;

    Loader loader(channel, beginning.stack);
    const abi::Path& program = arena.make<abi::Path>(loader.real_path());
    const bool is_followed =
        role == abi::Role::descendant && shared.start_up.is_followed(channel, program.view());
    const bool is_server =
        role == abi::Role::fork_server || role == abi::Role::successor || is_followed;
    const RunSupervisor::Parts parts{channel, Feed::make(channel, arena),
                                     record_program(channel, program),
                                     is_launcher(channel.settings, program.view())};

    auto& cpu = arena.make<TranslatedCpu>(beginning.cache, beginning.space, beginning.vdso);
    ForkServer* const server = is_server ? &arena.make<ForkServer>(parts, cpu) : nullptr;
    Supervisor& supervisor = is_server ? *server : arena.make<RunSupervisor>(parts);
    auto& kernel = arena.make<Kernel>(Surroundings{channel, beginning.channel_id, shared.run,
                                                   beginning.space, cpu, supervisor, program},
                                      false);
    AddressSpace::slot_of(*thread.host).kernel = &kernel;

    name_process(kernel, thread, is_server, is_followed);
    kernel.signals().adopt_from_linux(kernel, thread);
    if (is_first_program && channel.settings.memory_limit != 0)
        process::limit_memory(kernel, channel.settings.memory_limit);
    const Address entry = loader.load(kernel, thread, beginning.cache);
    if (parts.is_launcher) cpu.translator().cover_nothing();
    if (is_server) {
        server->watch(kernel, *thread.host, entry);
    } else {
        cpu.translator().adopt_saved(program.view());
    }
    process::take_inheritance(kernel, thread);
    return kernel;
}

void start_guest(Context* context) {
    Thread& thread = Thread::current();
    Kernel& kernel = set_up(static_cast<Beginning&>(*context), thread);
    kernel.scheduler().add(kernel, thread);
    kernel.cpu().run(kernel, *thread.host);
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
    alignas(Beginning) static std::array<std::byte, sizeof(Beginning)> storage;
    Beginning& beginning = *new (storage.data()) Beginning(
        static_cast<int>(std::strtol(envp[0] + 1, nullptr, 10)),
        {argv, envp, abi::to_word(__builtin_frame_address(0)) - abi::kPageSize});
    abi::Channel& channel = beginning.cache.channel();
    serve::report_faults_to(channel);
    if ((getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) == 0 || __builtin_cpu_supports("avx") == 0) {
        serve::refuse(channel,
                      {"the translator needs the AVX and FSGSBASE instructions.\nUse Linux 5.9 or "
                       "later, on a CPU from 2015 or later."});
    }
    unregister_rseq();
    AddressSpace::TaskSlot* const slot = beginning.space.claim_task();
    Thread* const thread = beginning.space.claim_thread();
    CHECK(slot != nullptr && thread != nullptr);
    slot->task.attach(*thread);
    call_on_stack(slot->task.stack_top(), start_guest, &beginning);
}
