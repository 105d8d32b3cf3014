/// Forms of PT at the door that hardware writes and the simulated PMU does not.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include "tests/support/tracing.h"
#include "tracer/abi/door.h"
#include "tracer/decode/pt_packet.h"
#include "tracer/sources/hardware/door_formats.h"

namespace branchfuzz::testing {
namespace {

class DoorPackets : public ::testing::Test {
protected:
    static constexpr std::uint64_t kRuntime = 0x1000;
    static constexpr std::uint64_t kGuest = 0x40'0000;
    static constexpr std::uint64_t kVdso = 0x700'0000;

    /// The trace ends as the guest is entered.
    DoorPackets() {
        append_empty_psb(trace_);
        append_enable(trace_, kRuntime, CpuMode::bits64);
        say(abi::door::Word::thread, 100);
        say(abi::door::Word::layout, 1);
        add(kTipOpcode, abi::door::kToGuest);
    }

    void add(std::uint8_t opcode, std::uint64_t ip) {
        trace_.push_back(kFullIpForm | opcode);
        for (unsigned shift = 0; shift < 64; shift += 8) trace_.push_back(ip >> shift);
    }
    void say(abi::door::Word word, std::uint8_t value) {
        for (const std::uint64_t ip : {abi::door::address_of_digit(0, value), kRuntime,
                                       abi::door::address_of(word), kRuntime})
            add(kTipOpcode, ip);
    }
    void synchronise_at(std::uint64_t ip) {
        for (int i = 0; i < 8; ++i) trace_.insert(trace_.end(), {0x02, 0x82});
        trace_.insert(trace_.end(), {0x99, 0x01});
        add(kFupOpcode, ip);
        trace_.insert(trace_.end(), {0x02, 0x23});
    }

    /// Ends the trace at the door, and decodes it.
    Recorder decode(bool ordered) {
        Bytes trace = trace_;
        append_enable(trace, abi::door::kFromGuest, CpuMode::bits64);
        const std::shared_ptr<void> memory(
            mmap(nullptr, sizeof(abi::Channel), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
            [](void* start) { munmap(start, sizeof(abi::Channel)); });
        auto& channel = *static_cast<abi::Channel*>(memory.get());
        channel.code_changes[1] = {0, {}, kGuest, kGuest + 4096};
        ChannelModules told(channel.modules, modules_);
        FilterPlan filters;
        RunDecoder decoder(modules_, perf::TraceFormat::pt, CpuModel{6, 0x5e, 3});
        decoder.restart({{}, true});
        const auto follower =
            make_door_follower(perf::TraceFormat::pt, channel, {channel, told, filters}, decoder);
        Recorder recorder(modules_, ordered);
        follower->begin_run();
        decoder.begin_run(recorder);
        follower->take({.kind = perf::KernelRecord::Kind::trace, .pid = 1, .tid = 1},
                       {ByteView(trace), ByteView()});
        decoder.end_run(recorder.outcome);
        return recorder;
    }
    void expect_whole() {
        for (const bool ordered : {false, true})
            EXPECT_TRUE(decode(ordered).outcome.trace_whole) << ordered;
    }

    ModuleSet modules_;
    Bytes trace_;
};

TEST_F(DoorPackets, APsbThatNamesTheDoorWhileTracingIsOffMakesNoGap) {
    add(kTipOpcode, kGuest);
    trace_.push_back(kTipDisableOpcode);
    synchronise_at(abi::door::kFromGuest);
    expect_whole();
}

TEST_F(DoorPackets, APsbBetweenACallOfTheVdsoAndItsFaultMakesNoGap) {
    add(kTipOpcode, kVdso);
    synchronise_at(kVdso);
    add(kFupOpcode, kVdso);
    trace_.push_back(kTipDisableOpcode);
    expect_whole();
}

}  // namespace
}  // namespace branchfuzz::testing
