#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/support/paths.h"

namespace branchfuzz::testing {

using Words = std::vector<std::string>;

struct Finished {
    /// As a shell gives it.
    int status = 0;
    std::string out;
    std::string err;
    /// Its own, without its children's.
    std::chrono::nanoseconds cpu_time{};
};

/// A program that runs in the background. It is killed if nobody waits for it.
///
/// It has an empty cache folder of its own unless the test sets XDG_CACHE_HOME, so that `cov` and
/// `cmin` really run their inputs.
class Process {
public:
    /// `folder` is where it runs, if not here.
    explicit Process(const Words& command, const fs::path& folder = {});
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] bool has_ended() const;
    /// Its own, without its children's.
    [[nodiscard]] std::chrono::nanoseconds cpu_time() const;
    /// Its children, their children and so on.
    [[nodiscard]] std::vector<pid_t> descendants() const;
    /// What it has written to standard error so far.
    [[nodiscard]] std::string errors() const { return read_text(output_ / "err"); }
    Finished wait();
    /// Sends it the signal, and waits.
    Finished end(int signal);

private:
    TempFolder output_;
    pid_t pid_ = 0;
};

Finished run(const Words& command, const fs::path& folder = {});

/// The command for the branchfuzz of this build. `target` follows a `--` unless it is empty.
Words branchfuzz_command(Words options, const Words& target = {});

/// Polls for up to a minute. Returns whether the condition came true.
bool eventually(const std::function<bool()>& condition);

/// The fuzzer_stats of an instance of the campaign in `output`; empty if there is none yet.
std::map<std::string, std::string> read_stats(const fs::path& output,
                                              const std::string& instance = "default");

}  // namespace branchfuzz::testing
