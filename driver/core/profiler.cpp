#include "driver/core/profiler.h"

#include <new>

namespace branchfuzz::driver {
namespace {

using abi::bts::Answer;
using abi::bts::Range;
using abi::bts::Request;
using abi::bts::Settings;
using abi::bts::State;
using abi::bts::Totals;

template <typename T>
T load(std::span<const std::byte> bytes) {
    T value;
    __builtin_memcpy(&value, bytes.data(), sizeof value);
    return value;
}

template <typename T>
Reply store(const T& value, std::span<std::byte> bytes) {
    static_assert(std::has_unique_object_representations_v<T>, "padding would leak the stack");
    __builtin_memcpy(bytes.data(), &value, sizeof value);
    return {Status::ok, sizeof value};
}

template <typename T>
bool is_aligned_for(const std::byte* memory) {
    return reinterpret_cast<std::uintptr_t>(memory) % alignof(T) == 0;
}

bool is_valid(const Settings& settings) {
    return settings.buffer_records >= Settings::kLeastBufferRecords &&
           settings.buffer_records <= Settings::kMostBufferRecords &&
           settings.ring_records >= Settings::kLeastRingRecords &&
           settings.ring_records <= Settings::kMostRingRecords &&
           (settings.ring_records & (settings.ring_records - 1)) == 0 && settings.interrupts <= 1;
}

Reply read(CpuTrace& trace, std::span<std::byte> output) {
    if (output.size() < sizeof(Totals)) return {Status::bad_size};
    if (!is_aligned_for<abi::Record>(output.data())) return {Status::bad_value};
    const std::span<std::byte> rest = output.subspan(sizeof(Totals));
    const Totals totals = trace.read(
        {reinterpret_cast<abi::Record*>(rest.data()), rest.size() / sizeof(abi::Record)});
    return {Status::ok, store(totals, output).size + totals.records * sizeof(abi::Record)};
}

Status cover(CpuTrace& trace, std::span<const std::byte> input) {
    if (input.size() % sizeof(Range) != 0) return Status::bad_size;
    if (!is_aligned_for<Range>(input.data())) return Status::bad_value;
    const std::span ranges(reinterpret_cast<const Range*>(input.data()),
                           input.size() / sizeof(Range));
    if (!AddressFilter::are_valid(ranges)) return Status::bad_value;
    trace.cover(ranges);
    return Status::ok;
}

}  // namespace

struct Profiler::Session {
    Client client;
    Session* next;
    CpuTrace trace;
};

Reply Profiler::control(Client client, std::uint32_t code, std::span<const std::byte> input,
                        std::span<std::byte> output) {
    const auto request = static_cast<Request>(code);
    Session* const session = *find(client);
    switch (request) {
        case Request::query:
        case Request::start: return start(client, request == Request::start, input, output);
        case Request::read:
            if (!input.empty()) return {Status::bad_size};
            return session != nullptr ? read(session->trace, output) : Reply{Status::wrong_state};
        case Request::cover:
        case Request::resume:
        case Request::pause:
        case Request::stop:
            if (!output.empty() || (request != Request::cover && !input.empty()))
                return {Status::bad_size};
            return {session != nullptr ? command(session->trace, request, input)
                                       : Status::wrong_state};
    }
    return {Status::unknown_request};
}

Reply Profiler::start(Client client, bool keeps, std::span<const std::byte> input,
                      std::span<std::byte> output) {
    if (input.size() < sizeof Settings::version || output.size() < sizeof(Answer))
        return {Status::bad_size};
    Answer answer{.simulated = machine_.is_simulated() ? 1U : 0U};
    if (load<std::uint32_t>(input) != abi::bts::kVersion) {
        answer.refusal = Refusal::other_version;
        return store(answer, output);
    }
    if (input.size() != sizeof(Settings)) return {Status::bad_size};
    const auto settings = load<Settings>(input);
    if (!is_valid(settings)) return {Status::bad_value};
    const Session* const earlier = *find(client);
    if (keeps && earlier != nullptr && earlier->trace.state() != State::stopped)
        return {Status::wrong_state};

    answer.refusal = check(settings.cpu);
    if (answer.refusal == Refusal::none) answer.refusal = line_.acquire(settings.cpu);
    if (answer.refusal != Refusal::none) return store(answer, output);
    if (keeps) {
        answer.refusal = open(client, settings);
    } else {
        line_.release();
    }
    return store(answer, output);
}

Refusal Profiler::check(std::uint32_t cpu) {
    if (const Refusal refusal = check_machine(machine_); refusal != Refusal::none) return refusal;
    if (asleep_) return Refusal::going_to_sleep;
    if (cpu >= kMostCpus || cpu >= machine_.cpu_count()) return Refusal::no_such_cpu;
    if (attached_[cpu] != nullptr) return Refusal::cpu_taken;
    const Pinned pinned(machine_, cpu);
    return check_cpu(machine_);
}

/// Takes over the caller's share in the line.
Refusal Profiler::open(Client client, const Settings& settings) {
    close(client);
    if (void* const memory = machine_.allocate(sizeof(Session))) {
        sessions_ = new (memory) Session{client, sessions_, {machine_, line_, settings}};
        if (CpuTrace& trace = sessions_->trace; trace.is_allocated()) {
            attached_[settings.cpu] = &trace;
            const Refusal refusal = trace.attach();
            if (refusal != Refusal::none) close(client);
            return refusal;
        }
        close(client);
    }
    line_.release();
    return Refusal::no_memory;
}

Status Profiler::command(CpuTrace& trace, Request request, std::span<const std::byte> input) {
    if (request == Request::stop) {
        tear_down(trace);
        return Status::ok;
    }
    if (trace.state() == State::stopped) return Status::wrong_state;
    if (request == Request::cover) return cover(trace, input);
    if (request == Request::pause) {
        trace.pause();
        return Status::ok;
    }
    trace.resume();
    return trace.state() == State::recording ? Status::ok : Status::wrong_state;
}

/// The one way in which a trace ends: for stop, a client's death, sleep and unload.
void Profiler::tear_down(CpuTrace& trace) {
    if (attached_[trace.cpu()] != &trace) return;
    trace.detach();
    {
        // From that CPU, so that it is not in the middle of a call on the trace.
        const Pinned pinned(machine_, trace.cpu());
        attached_[trace.cpu()] = nullptr;
    }
    line_.release();
}

void Profiler::close(Client client) {
    Session** const link = find(client);
    Session* const session = *link;
    if (session == nullptr) return;
    tear_down(session->trace);
    *link = session->next;
    session->~Session();
    machine_.release(session);
}

void Profiler::sleep() {
    asleep_ = true;
    for (Session* session = sessions_; session != nullptr; session = session->next)
        tear_down(session->trace);
}

bool Profiler::shut_down() {
    while (sessions_ != nullptr) close(sessions_->client);
    return line_.close_if_unused();
}

void Profiler::on_pmi() {
    CpuTrace* const trace = trace_of_this_cpu();
    // Each PMI masks the entry, whoever's it is. Some CPUs need the unmasking to come last.
    if (trace == nullptr || trace->on_pmi()) line_.unmask();
}

void Profiler::on_dpc() {
    if (CpuTrace* const trace = trace_of_this_cpu()) trace->on_dpc();
}

/// The link that points to the client's session, or else the null one at the end of the list.
Profiler::Session** Profiler::find(Client client) {
    Session** link = &sessions_;
    while (*link != nullptr && (*link)->client != client) link = &(*link)->next;
    return link;
}

CpuTrace* Profiler::trace_of_this_cpu() {
    const std::uint32_t cpu = machine_.current_cpu();
    return cpu < kMostCpus ? attached_[cpu].load() : nullptr;
}

}  // namespace branchfuzz::driver
