#include "tracer/process/warden/command.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "tracer/base/spawn.h"
#include "tracer/serve/exec_runtime.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::warden {

std::string with_own_folders(const abi::Channel& channel, std::string_view text) {
    std::string result(text);
    for (const auto& [marker, folder] :
         {std::pair{abi::kScratchMarker, channel.settings.scratch_folder.view()},
          {abi::kHomeMarker, channel.settings.home_folder.view()}}) {
        for (std::size_t at = 0; (at = result.find(marker, at)) != std::string::npos;)
            result.replace(at, marker.size(), folder);
    }
    return result;
}

Command::Command(abi::Channel& channel, int channel_id)
    : channel_(channel), channel_id_(channel_id) {
    for (const char* text : channel.launch.arguments)
        arguments_.push_back(with_own_folders(channel, text));
    for (const char* text : channel.launch.environment) {
        environment_.push_back(with_own_folders(channel, text));
    }
    const bool names_tmp = std::ranges::any_of(
        environment_, [](const std::string& entry) { return entry.starts_with("TMPDIR="); });
    if (channel.control.containment.files && !channel.control.containment.own_tmp && !names_tmp) {
        environment_.push_back(std::string("TMPDIR=") + channel.settings.scratch_folder.c_str());
    }
}

void Command::execute_natively() const {
    const std::vector<char*> environment = to_argv(environment_);
    if (const std::uint64_t bytes = channel_.settings.memory_limit; bytes != 0) {
        const rlimit limit{bytes, bytes};
        setrlimit(RLIMIT_AS, &limit);
    }
    execute(channel_.launch.program.c_str(), environment.data());
}

void Command::execute_translated(abi::Role role) const {
    static serve::RuntimeEnvironment storage;
    execute(channel_.settings.runtime_path.c_str(),
            storage.build(channel_id_, role, channel_.launch.program.c_str(),
                          channel_.launch.program.c_str(), to_argv(environment_).data()));
}

void Command::execute(const char* program, char* const* environment) const {
    const std::uint64_t none = 0;
    abi::sys(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, sizeof none);
    execve(program, to_argv(arguments_).data(), environment);
    serve::refuse(channel_, {"cannot execute ", program, ": ", serve::error_text(-errno),
                             ".\nCheck that it runs on its own."});
}

}  // namespace branchfuzz::warden
