/// branchfuzz-model.sys: the driver's device and core, with the model in place of the hardware.
#include "driver/wdm/backend.h"
#include "driver/wdm/ddk.h"
#include "tests/windows/model/cpu_model.h"
#include "tests/windows/model/model_driver.h"

namespace branchfuzz::driver {
namespace {

using testing::CpuModel;

struct PoolModel final : CpuModel {
    constexpr explicit PoolModel(Profiler& profiler)
        : CpuModel(profiler,
                   {[](std::size_t size) { return ExAllocatePoolWithTag(NonPagedPoolNx, size, 1); },
                    [](void* memory) { ExFreePoolWithTag(memory, 1); }}) {
        traits.skid = 37;
    }
};

struct Parts {
    PoolModel model{profiler};
    Profiler profiler{model};
};

constinit Parts parts;

Reply execute(std::uint32_t code, std::span<const std::byte> input) {
    constexpr std::size_t kBranchesBetweenForeignPmis = 101;
    if (code != testing::kExecuteRequest) return {Status::unknown_request};
    const std::span words(reinterpret_cast<const std::uint64_t*>(input.data()),
                          input.size() / sizeof(std::uint64_t));
    if (words.size() % 2 != 1 || words[0] >= CpuModel::kCpus) return {Status::bad_value};
    const auto cpu = static_cast<std::uint32_t>(words[0]);
    for (std::size_t i = 1; i < words.size(); i += 2) {
        parts.model.branch(cpu, words[i], words[i + 1]);
        if (i / 2 % kBranchesBetweenForeignPmis == 0) parts.model.raise_pmi(cpu);
    }
    return {parts.model.violation() == nullptr ? Status::ok : Status::wrong_state};
}

}  // namespace

constinit const Backend kBackend{L"\\Device\\BranchfuzzModel",
                                 L"\\DosDevices\\Global\\BranchfuzzModel", parts.profiler, execute};

}  // namespace branchfuzz::driver
