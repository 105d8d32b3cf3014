/// An input is a list of Steps, each with the bytes of its request after it.
#include <algorithm>
#include <cstring>

#include "tests/fuzzers/fuzzer.h"
#include "tests/windows/driver_rig.h"

namespace branchfuzz::testing {
namespace {

using abi::bts::Request;

struct Step {
    std::uint32_t code = 0;
    std::uint16_t output_size = 0;
    std::uint8_t input_size = 0;
    std::uint8_t client = 0;
    // What happens before the request.
    std::uint16_t branches = 0;
    std::uint8_t skid = 0;
    std::uint8_t event = 0;
};

constexpr std::uint64_t kCode = 0x40'0000;
constexpr std::uint64_t kKernelCode = 0xffff'f800'0bad'c0de;
constexpr int kUnwritten = 0xa5;

void make_happen(const Step& step, DriverRig& rig, DriverRig::Client client) {
    const std::uint32_t cpu = step.event / 8 % CpuModel::kCpus;
    rig.traits.skid = step.skid;
    rig.traits.delays_dpcs = step.skid % 2 != 0;
    for (std::uint32_t i = 0; i < step.branches % 1024U; ++i)
        rig.branch(cpu, i % 5 == 0 ? kKernelCode : kCode + i, kCode + (i * 3));
    if (step.event % 8 == 1) rig.raise_pmi(cpu);
    if (step.event % 8 == 2) rig.profiler.close(client);
    if (step.event % 8 == 3) rig.profiler.sleep();
    if (step.event % 8 == 4) rig.profiler.wake();
}

/// No byte past the reply is written, and none of it is a kernel address or uncleared memory.
void check_reply(const Bytes& output, std::size_t size) {
    if (size > output.size()) std::abort();
    if (std::count(output.begin() + static_cast<long>(size), output.end(), kUnwritten) !=
        static_cast<long>(output.size() - size)) {
        std::abort();
    }
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= size; at += sizeof(std::uint64_t)) {
        std::uint64_t word = 0;
        std::memcpy(&word, &output[at], sizeof word);
        if (word > abi::kKernel && word != static_cast<abi::Site>(abi::Mark::gap)) std::abort();
    }
}

template <typename T>
void append(Bytes& out, const T& value) {
    const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&value);
    out.insert(out.end(), bytes, bytes + sizeof value);
}

}  // namespace

std::vector<Bytes> fuzzing_seeds() {
    const auto code = [](Request request) { return static_cast<std::uint32_t>(request); };
    Bytes seed;
    append(seed, Step{code(Request::start), sizeof(abi::bts::Answer), sizeof(abi::bts::Settings)});
    append(seed, abi::bts::Settings{.buffer_records = 256, .ring_records = 512});
    append(seed, Step{code(Request::cover), 0, sizeof(abi::bts::Range)});
    append(seed, abi::bts::Range{kCode, 500, 1});
    append(seed, Step{code(Request::resume)});
    append(seed, Step{.code = code(Request::pause), .branches = 400});
    append(seed, Step{code(Request::read), 1000});
    append(seed, Step{code(Request::stop)});
    return {seed};
}

void read_fuzzed(ByteView input) {
    DriverRig rig;
    if (input.size() % 2 != 0) rig.use_x2apic();
    const auto before = rig.registers;
    const std::array<char, 3> clients{};
    for (Step step; input.size() >= sizeof step;) {
        std::memcpy(&step, input.data(), sizeof step);
        input = input.subspan(sizeof step);
        // Of exactly these sizes, for ASan.
        const ByteView given = input.first(std::min<std::size_t>(step.input_size, input.size()));
        const Bytes request(given.begin(), given.end());
        Bytes output(step.output_size, kUnwritten);
        input = input.subspan(given.size());

        const DriverRig::Client client = &clients[step.client % clients.size()];
        make_happen(step, rig, client);
        const driver::Reply reply =
            rig.profiler.control(client, step.code, std::as_bytes(std::span(request)),
                                 std::as_writable_bytes(std::span(output)));
        check_reply(output, reply.size);
    }
    if (!rig.profiler.shut_down() || rig.violation() != nullptr || rig.held() != nullptr ||
        rig.registers != before) {
        std::abort();
    }
}

}  // namespace branchfuzz::testing
