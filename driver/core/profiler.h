#pragma once

#include <array>
#include <atomic>
#include <span>

#include "driver/core/cpu_trace.h"

namespace branchfuzz::driver {

enum class Status : std::uint8_t { ok, unknown_request, bad_size, bad_value, wrong_state };

struct Reply {
    Status status = Status::ok;
    /// How much of the output is written. No byte of that is left as it was.
    std::size_t size = 0;
};

/// The driver, but for Windows: it checks requests, and keeps the traces of all clients.
class Profiler {
public:
    static constexpr std::uint32_t kMostCpus = 256;

    /// Tells one open handle from another.
    using Client = const void*;

    constexpr explicit Profiler(Machine& machine) : machine_(machine), line_(machine) {}

    // At Irql::passive, one call at a time.

    /// Takes any code and any bytes. `input` and `output` may be the same memory.
    Reply control(Client client, std::uint32_t code, std::span<const std::byte> input,
                  std::span<std::byte> output);
    /// The client has closed its handle, or died. May be called again.
    void close(Client client);
    /// Sleep loses the registers, so every trace stops, and none starts until `wake`.
    void sleep();
    void wake() { asleep_ = false; }
    /// False if the PMI handler is still installed; call it again before unloading.
    bool shut_down();

    // On the CPU that has the interrupt.

    void on_pmi();
    void on_dpc();

private:
    struct Session;

    Reply start(Client client, bool keeps, std::span<const std::byte> input,
                std::span<std::byte> output);
    Refusal check(std::uint32_t cpu);
    Refusal open(Client client, const abi::bts::Settings& settings);
    Status command(CpuTrace& trace, abi::bts::Request request, std::span<const std::byte> input);
    void tear_down(CpuTrace& trace);
    Session** find(Client client);
    CpuTrace* trace_of_this_cpu();

    Machine& machine_;
    PmiLine line_;
    Session* sessions_ = nullptr;
    std::array<std::atomic<CpuTrace*>, kMostCpus> attached_{};
    bool asleep_ = false;
};

}  // namespace branchfuzz::driver
