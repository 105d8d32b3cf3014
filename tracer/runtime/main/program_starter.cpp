#include "tracer/runtime/main/program_starter.h"

#include "tracer/runtime/kernel/process/attribute_calls.h"
#include "tracer/runtime/kernel/process/exec.h"
#include "tracer/runtime/main/fork_server.h"
#include "tracer/runtime/main/guest_stack.h"
#include "tracer/runtime/main/native/native_cpu.h"
#include "tracer/runtime/main/program_record.h"
#include "tracer/runtime/main/recorded_cpu.h"
#include "tracer/serve/module_registry.h"

namespace branchfuzz::runtime {
namespace {

bool cannot_tell_sizes(std::string_view program) {
    constexpr std::array<std::string_view, 7> kNames{"sh", "dash",     "bash",    "test",
                                                     "[",  "realpath", "readlink"};
    return std::ranges::count(kNames, program.substr(program.rfind('/') + 1)) != 0;
}

void begin_target(abi::Channel& channel, SharedArea& shared) {
    std::construct_at(&shared.stream);
    shared.run.start(channel);
    shared.feed.start(channel);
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

rlim_t soft_stack_limit() {
    rlimit limit{};
    sys(SYS_getrlimit, RLIMIT_STACK, &limit);
    return limit.rlim_cur;
}

}  // namespace

ProgramStarter::ProgramStarter(int channel_id, const StartStack& stack)
    : channel_id_(channel_id), stack_(stack), cache_(channel_id), stack_limit_(soft_stack_limit()) {
    for (std::size_t i = 0; i + 1 < auxiliary_.size() && stack.auxiliary[i].a_type != AT_NULL; ++i)
        auxiliary_[i] = stack.auxiliary[i];
}

ServedCpu& ProgramStarter::make_cpu() {
    if (channel().settings.execution == abi::Execution::direct)
        return arena_.make<NativeCpu>(channel(), space_, stack_.auxiliary);
    if (channel().settings.execution == abi::Execution::history)
        return arena_.make<RecordedCpu>(cache_, space_);
    return arena_.make<TranslatedCpu>(cache_, space_);
}

void ProgramStarter::start_first() {
    AddressSpace::TaskSlot* const slot = space_.claim_task();
    CHECK(slot != nullptr);
    run_on(slot->task);
}

// Only a fork server keeps what is translated here. The limit decides where Linux maps libraries,
// and each program takes some of the arena for good.
bool ProgramStarter::is_ready() const {
    constexpr unsigned kMostPrograms = 16;
    return cpu_.is_in_fork() && programs_ < kMostPrograms && soft_stack_limit() == stack_limit_;
}

void ProgramStarter::start(Kernel& old, const StartStrings& strings) {
    const Thread& thread = Thread::current();
    predecessor_ = {&old, thread.tid, thread.signals.blocked};
    HostTask& host = *thread.host;
    cpu_.forget_program();
    space_.take_back(cache_.take_back_slot());
    space_.keep_only(std::span<Thread* const>());
    stack_ = imitate_linux(space_.first_stack().end, strings, auxiliary_.data());
    spare_.write();
    run_on(host);
}

void ProgramStarter::run_on(HostTask& host) {
    ++programs_;
    Thread* const first = space_.claim_thread();
    CHECK(first != nullptr);
    host.attach(*first);
    const auto run = [](Context* handle) {
        Thread& thread = Thread::current();
        Kernel& kernel = static_cast<Handle*>(handle)->starter->set_up(thread);
        kernel.cpu().run(kernel, *thread.host);
    };
    call_on_stack(host.stack_top(), run, &handle_);
}

/// Its files are closed before the guest starts.
Kernel& ProgramStarter::set_up(Thread& thread) {
    abi::Channel& channel = cache_.channel();
    SharedArea& shared = SharedArea::of(channel);
    const auto role = static_cast<abi::Role>(stack_.environment[1][1]);
    const bool is_first_program = role == abi::Role::fork_server || role == abi::Role::run;
    if (is_first_program) begin_target(channel, shared);
    // The thread keeps its id across execve, but its layout is new.
    shared.stream.layout_version = 0;

    Loader loader(channel, stack_);
    const abi::Path& program = arena_.make<abi::Path>(loader.real_path());
    const bool is_followed =
        role == abi::Role::descendant && shared.start_up.is_followed(channel, program.view());
    const bool is_server =
        role == abi::Role::fork_server || role == abi::Role::successor || is_followed;
    const bool launches = serve::is_launcher(channel.settings, program.view());
    const RunSupervisor::Parts parts{channel, Feed::make(channel, arena_, shared.feed),
                                     record_program(channel, program), launches,
                                     launches && cannot_tell_sizes(program.view())};
    if (parts.program != nullptr &&
        shared.start_up.is_stood_in_for(channel.survey, program.view())) {
        parts.program->has_read_input = true;
        sys(SYS_exit_group, channel.survey.stand_in.status);
    }

    ForkServer* const server = is_server ? &arena_.make<ForkServer>(parts, cpu_) : nullptr;
    Supervisor& supervisor = is_server ? *server : arena_.make<RunSupervisor>(parts);
    auto& kernel = arena_.make<Kernel>(
        Surroundings{channel, channel_id_, shared.run, space_, cpu_, supervisor, *this, program},
        false);
    AddressSpace::slot_of(*thread.host).kernel = &kernel;

    name_process(kernel, thread, is_server, is_followed);
    kernel.scheduler().add(kernel, thread);
    inherit_signals(kernel, thread);
    if (is_first_program && channel.settings.memory_limit != 0)
        process::limit_memory(kernel, channel.settings.memory_limit);
    const Address entry = loader.load(kernel, thread, cache_);
    cpu_.begin_program(
        {program.view(), launches, !is_server && predecessor_.kernel == nullptr, entry});
    if (is_server) server->watch(kernel, *thread.host, entry);
    process::take_inheritance(kernel, thread);
    return kernel;
}

void ProgramStarter::inherit_signals(Kernel& kernel, Thread& thread) const {
    if (predecessor_.kernel == nullptr) {
        kernel.signals().adopt_from_linux(kernel, thread);
        return;
    }
    thread.signals.blocked = predecessor_.blocked;
    kernel.signals().adopt_from(kernel, predecessor_.kernel->signals(), predecessor_.tid);
    set_host_mask(0);
}

}  // namespace branchfuzz::runtime
