#include "tracer/process/contained_program.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "tracer/abi/harness.h"
#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/spawn.h"
#include "tracer/process/environment.h"
#include "tracer/process/launch_plan.h"

namespace branchfuzz {

ContainedProgram::ContainedProgram(TargetSpec harness, const std::string& helper,
                                   const std::string& argument, int errors, int socket) {
    harness.command = {helper_path(helper), harness.program(), argument};
    harness.feed = &Feed::file();
    harness.input_file.clear();
    harness.guard_heap = false;
    harness.memory_limit = 0;
    abi::Channel& channel = warden_.channel();
    plan_launch(harness, {}, channel);
    channel.launch.core = -1;
    channel.settings.execution = abi::Execution::helper;
    warden_.start(open_for_writing("/dev/null", 0).get(), errors, socket);
}

std::optional<int> ContainedProgram::wait(Duration patience) {
    constexpr Duration kLookAround = std::chrono::milliseconds(100);
    const abi::Channel& channel = warden_.channel();
    for (; patience > Duration::zero(); patience -= kLookAround) {
        const std::uint32_t rings = channel.control.doorbell;
        if (channel.control.refused) throw Error("{}", channel.refusal.view());
        if (channel.control.phase == abi::Phase::ended) return channel.control.server_status;
        throw_if_interrupted();
        abi::wait_while(channel.control.doorbell, rings, kLookAround.count());
    }
    return std::nullopt;
}

void check_harness_loads(const TargetSpec& spec) {
    const LastWords errors;
    ContainedProgram loader(spec, "branchfuzz-harness", "0", errors.descriptor());
    if (loader.wait(std::chrono::seconds(5)) != W_EXITCODE(abi::kLoaderFailed, 0)) return;
    throw Error(
        "the harness cannot be loaded: {}\nLink it to the libraries that it calls. If it never "
        "calls that one, add --env "
        "LD_BIND_NOW=; if a library is not found, --env LD_LIBRARY_PATH=FOLDER.\n{}",
        errors.line(), kEnvironmentAdvice);
}

}  // namespace branchfuzz
