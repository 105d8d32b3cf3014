#pragma once

#include "engine/cli/arguments.h"
#include "tracer/base/files.h"
#include "tracer/process/feed.h"

namespace branchfuzz {

/// The TARGET options that a campaign or a crash record keeps, as they were typed.
struct TargetSettings {
    /// Throws an Error unless all of `words` are such options.
    static TargetSettings from_words(const Words& words);

    void add_to(OptionParser& parser);
    [[nodiscard]] Words to_words() const;
    [[nodiscard]] const Feed& feed() const;
    /// These, with `later` on top.
    [[nodiscard]] TargetSettings with(const TargetSettings& later) const;
    /// Makes the paths that start from `folder` absolute.
    void anchor(const fs::path& folder);
    /// Removes the *rights*: the options that let a target out, or hand it something of the user's.
    /// Returns those for which `typed` has nothing in their place.
    Words take_rights(const TargetSettings& typed);

    std::string tracer;
    std::string mode;
    std::string agent;
    std::string harness;
    std::string socket;
    std::string function;
    std::string data;
    std::string size;
    std::string until;
    Words known_errors;
    Words modules;
    std::string timeout;
    std::string memory;
    std::string input_file;
    std::string extension;
    std::string stdin_file;
    std::string threads;
    Words environment;
    Words crash_statuses;
    std::string working_folder;
    Words writable_paths;
    bool inherit_environment = false;
    bool allow_network = false;
    bool guard_heap = false;
    bool check_memory = false;
    bool check_addresses = false;
    bool no_sandbox = false;
    bool no_repeatable = false;
};

/// NAME=VALUE, with the paths in VALUE that lead from `folder` to a file made absolute.
std::string anchored_variable(const std::string& entry, const fs::path& folder);

}  // namespace branchfuzz
