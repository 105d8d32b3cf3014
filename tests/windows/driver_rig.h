#pragma once

#include <cstdlib>
#include <functional>
#include <vector>

#include "tests/windows/model/cpu_model.h"

namespace branchfuzz::testing {

/// The driver's core on a model, with a ledger of what the CPU did.
class DriverRig final : public CpuModel {
public:
    using Client = driver::Profiler::Client;

    struct Entry {
        std::uint64_t from;
        std::uint64_t to;
        Fate fate;
    };

    DriverRig() : CpuModel(profiler, {allocate_a_little, std::free}) {}
    DriverRig(const DriverRig&) = delete;
    DriverRig& operator=(const DriverRig&) = delete;
    ~DriverRig() {
        before_call = nullptr;
        profiler.shut_down();
    }

    driver::Reply send(Client client, abi::bts::Request request,
                       std::span<const std::byte> input = {}, std::span<std::byte> output = {}) {
        return profiler.control(client, static_cast<std::uint32_t>(request), input, output);
    }

    abi::bts::Refusal start(Client client, const abi::bts::Settings& settings,
                            abi::bts::Request request = abi::bts::Request::start) {
        abi::bts::Answer answer{.refusal = abi::bts::Refusal::other_version};
        send(client, request, std::as_bytes(std::span(&settings, 1)),
             std::as_writable_bytes(std::span(&answer, 1)));
        return answer.refusal;
    }

    driver::Status cover(Client client, const std::vector<abi::bts::Range>& ranges) {
        return send(client, abi::bts::Request::cover, std::as_bytes(std::span(ranges))).status;
    }

    /// Empties the ring into `records`, a few at a time.
    abi::bts::Totals read(Client client, std::vector<abi::Record>& records) {
        struct {
            abi::bts::Totals totals;
            std::array<abi::Record, 100> records;
        } reply;
        do {
            reply.totals = {};
            send(client, abi::bts::Request::read, {}, std::as_writable_bytes(std::span(&reply, 1)));
            records.insert(records.end(), reply.records.begin(),
                           reply.records.begin() + reply.totals.records);
        } while (reply.totals.records != 0);
        return reply.totals;
    }

    driver::Profiler profiler{*this};
    /// The branches that BTS was on for.
    std::vector<Entry> ledger;
    /// Returns whether the call is to fail.
    std::function<bool()> before_call;

private:
    /// A fuzzer would spend its time clearing large rings.
    static void* allocate_a_little(std::size_t size) {
        return size <= 1 << 20 ? std::malloc(size) : nullptr;
    }

    bool intercept() override { return before_call && before_call(); }
    void on_branch(std::uint64_t from, std::uint64_t to, Fate fate) override {
        if (fate != Fate::not_recorded) ledger.push_back({from, to, fate});
    }
};

}  // namespace branchfuzz::testing
