#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>
#include <utility>

#include "tracer/abi/syscall.h"
#include "tracer/base/descendants.h"
#include "tracer/base/error.h"
#include "tracer/base/spawn.h"
#include "tracer/process/environment.h"

namespace branchfuzz::testing {
namespace {

constexpr const char* kCacheVariable = "XDG_CACHE_HOME";
/// No test uses the user's own cache.
const int kUsersCacheHidden = unsetenv(kCacheVariable);

}  // namespace

Process::Process(const Words& command, const fs::path& folder) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, 1, (output_ / "out").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addopen(&actions, 2, (output_ / "err").c_str(), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
    Environment environment = whole_environment();
    if (!variable_in(environment, kCacheVariable))
        environment.push_back(fmt::format("{}={}", kCacheVariable, output_ / "cache"));
    const int error = posix_spawnp(&pid_, command[0].c_str(), &actions, nullptr,
                                   to_argv(command).data(), to_argv(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Error("cannot start {}: {}", command[0], errno_text(error));
}

Process::~Process() {
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

bool Process::has_ended() const {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT);
    return ended.si_pid != 0;
}

std::chrono::nanoseconds Process::cpu_time() const {
    clockid_t clock = 0;
    clock_getcpuclockid(pid_, &clock);
    return std::chrono::nanoseconds(abi::now(clock));
}

std::vector<pid_t> Process::descendants() const {
    std::vector<pid_t> family = with_descendants({pid_});
    family.erase(family.begin());
    return family;
}

Finished Process::wait() {
    siginfo_t ended{};
    waitid(P_PID, pid_, &ended, WEXITED | WNOWAIT);
    const std::chrono::nanoseconds used = cpu_time();
    waitpid(std::exchange(pid_, 0), nullptr, 0);
    return {ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status,
            read_text(output_ / "out"), read_text(output_ / "err"), used};
}

Finished Process::end(int signal) {
    kill(pid_, signal);
    return wait();
}

Finished run(const Words& command, const fs::path& folder) {
    return Process(command, folder).wait();
}

Words branchfuzz_command(Words options, const Words& target) {
    options.insert(options.begin(), build_path("bin/branchfuzz"));
    if (!target.empty()) options.emplace_back("--");
    options.insert(options.end(), target.begin(), target.end());
    return options;
}

bool eventually(const std::function<bool()>& condition) {
    for (int i = 0; i < 6000; ++i) {
        if (condition()) return true;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
}

std::map<std::string, std::string> read_stats(const fs::path& output, const std::string& instance) {
    std::map<std::string, std::string> stats;
    std::ifstream file(output / instance / "fuzzer_stats");
    for (std::string line; std::getline(file, line);) {
        stats[line.substr(0, line.find(' '))] = line.substr(line.find(": ") + 2);
    }
    return stats;
}

}  // namespace branchfuzz::testing
