/// A campaign's folder holds an *instance* for each fuzzer that works on it, ours or afl-fuzz.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

constexpr std::string_view kDefaultInstance = "default";

/// The files that a fuzzer writes beside an instance's shelves.
constexpr std::array<std::string_view, 9> kInstanceFiles{
    ".lock",        "campaign.json", "cmdline",   "fuzzer_setup", "fuzzer_stats",
    "is_main_node", "plot_data",     "postponed", "tokens.dict"};

struct InstanceName {
    std::string text{kDefaultInstance};
    /// afl-fuzz's secondary instances are to read its queue.
    bool is_main = false;
};

/// Whether afl-fuzz would accept it: 1 to 32 letters, digits, `_` and `-`.
bool is_instance_name(std::string_view name);

/// Whether it has a queue.
bool is_instance(const fs::path& folder);

/// Whether any of its shelves holds anything.
bool holds_inputs(const fs::path& instance);

/// Whether `path` is one of those files of `instance`, or is on one of its shelves.
bool is_part_of_instance(const fs::path& path, const fs::path& instance);

/// The instances in the campaign's folder `root`, in order of name.
std::vector<fs::path> list_instances(const fs::path& root);

/// Keeps other writers out of an instance, for as long as it and its process live.
class InstanceLock {
public:
    /// Creates the folder if need be. Throws an Error if it cannot, or if another holds the lock.
    explicit InstanceLock(const fs::path& instance);

private:
    /// afl-fuzz locks the folder, but NFS tells other machines only of a lock on a file.
    Descriptor folder_;
    Descriptor file_;
};

}  // namespace branchfuzz
