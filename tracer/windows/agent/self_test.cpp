#include "tracer/windows/agent/self_test.h"

#include <algorithm>

/// Takes one branch `count` times, from `branchfuzz_spin_branch` to its own start.
extern "C" void branchfuzz_spin(std::uint32_t count);
extern "C" const char branchfuzz_spin_branch[];

asm(R"(
    .text
    .balign 16
branchfuzz_spin:
    subl $1, %ecx
branchfuzz_spin_branch:
    jnc branchfuzz_spin
    ret
)");

namespace branchfuzz::agent {
namespace {

using bts::Request;
using std::to_string;

class SelfTest {
public:
    SelfTest(EngineLink& link, Platform& platform) : link_(link), platform_(platform) {}

    // Each returns what it has shown, or throws a Failure.

    std::string detect() {
        device_ = std::make_unique<BtsDevice>(platform_.device_path());
        const bts::Answer answer = device_->find_cpu(Request::query, settings_);
        if (answer.refusal != bts::Refusal::none) throw Failure(explain(answer.refusal));
        if (SetThreadAffinityMask(GetCurrentThread(), DWORD_PTR{1} << settings_.cpu) == 0)
            fail_to("move to the traced CPU");
        return "the driver accepts CPU " + to_string(settings_.cpu) +
               (answer.simulated != 0 ? " of a model, which is not hardware" : "");
    }

    std::string record() {
        // All else that runs on the CPU meanwhile must fit too.
        start(bts::Settings::kMostBufferRecords, false);
        return describe(spin(1, 1000));
    }

    std::string interrupt() {
        start(bts::Settings().buffer_records, true);
        const bts::Totals totals = spin(1, 100'000);
        if (totals.interrupts < 2) throw Failure("too few interrupts came: " + describe(totals));
        return describe(totals);
    }

    std::string stress() {
        constexpr int kRestarts = 20;
        bts::Totals totals;
        for (int i = 0; i < kRestarts; ++i) {
            start(i % 2 == 0 ? 1024 : bts::Settings().buffer_records, true);
            totals = spin(10, 20'000 + i);
            link_.keep_alive();
        }
        return to_string(kRestarts) + " starts and stops; in the last, " + describe(totals);
    }

private:
    [[nodiscard]] std::string describe(const bts::Totals& totals) const {
        return to_string(seen_) + " of " + to_string(taken_) + " branches recorded, with " +
               to_string(totals.interrupts) + " interrupts, " + to_string(totals.overflows) +
               " overflows of the buffer and " + to_string(totals.ring_lost) +
               " records lost in the ring";
    }

    void start(std::uint32_t buffer_records, bool interrupts) {
        settings_.buffer_records = buffer_records;
        settings_.interrupts = interrupts ? 1 : 0;
        const bts::Refusal refusal = device_->ask(Request::start, settings_).refusal;
        if (refusal != bts::Refusal::none) throw Failure(explain(refusal));
    }

    /// Records `runs` loops, and stops.
    bts::Totals spin(int runs, std::uint32_t count) {
        const auto loop = reinterpret_cast<std::uintptr_t>(branchfuzz_spin);
        const auto branch = reinterpret_cast<std::uintptr_t>(branchfuzz_spin_branch);
        const bts::Range range{loop, 16, 1};
        const abi::Record expected{abi::make_site(1, branch - loop), abi::make_site(1, 0)};
        device_->send(Request::cover, {&range, 1});
        BtsDevice::Reading reading;
        seen_ = 0;
        taken_ = std::uint64_t{count} * runs;
        for (int run = 0; run < runs; ++run) {
            device_->send(Request::resume);
            branchfuzz_spin(count);
            platform_.on_test_branches(*device_, settings_.cpu, branch, loop, count);
            device_->send(Request::pause);
            do {
                reading = device_->read();
                seen_ += std::ranges::count(reading.records, expected);
            } while (reading.has_more);
        }
        device_->send(Request::stop);
        if (reading.totals.state != bts::State::paused)
            throw Failure("something else changed the registers for BTS.\nStop other profilers.");
        if (seen_ != taken_) throw Failure(describe(reading.totals) + '.');
        return reading.totals;
    }

    EngineLink& link_;
    Platform& platform_;
    std::unique_ptr<BtsDevice> device_;
    bts::Settings settings_;
    std::uint64_t taken_ = 0;
    std::uint64_t seen_ = 0;
};

}  // namespace

void run_self_test(EngineLink& link, Platform& platform) {
    using Result = protocol::Stage::Result;
    SelfTest test(link, platform);
    for (const auto& [name, stage] : {std::pair{"detect", &SelfTest::detect},
                                      {"record", &SelfTest::record},
                                      {"interrupt", &SelfTest::interrupt},
                                      {"stress", &SelfTest::stress}}) {
        link.send(protocol::Stage{name, Result::running});
        link.flush();
        // Time for that to leave the machine.
        Sleep(100);
        try {
            link.send(protocol::Stage{name, Result::passed, (test.*stage)()});
        } catch (const Failure& failure) {
            link.send(protocol::Stage{name, Result::failed, failure.what()});
            break;
        }
    }
    link.send(protocol::Diagnosed{});
}

}  // namespace branchfuzz::agent
