#include "tracer/process/target_spec.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <ranges>
#include <sstream>

#include "tracer/base/error.h"
#include "tracer/base/files.h"

namespace branchfuzz {

std::int64_t coming_midnight() {
    constexpr std::int64_t kDay = 86'400;
    static const std::int64_t kMidnight = (std::time(nullptr) / kDay + 1) * kDay;
    return kMidnight;
}

fs::path TargetSpec::program() const {
    const std::string& name = command.at(0);
    if (names_library() || name.find('/') != std::string::npos) return resolve(name);

    const char* const search_path = variable("PATH");
    std::istringstream folders(search_path != nullptr ? search_path
                                                      : "/usr/local/bin:/usr/bin:/bin");
    for (std::string folder; std::getline(folders, folder, ':');) {
        fs::path candidate = resolve(fs::path(folder) / name);
        std::error_code ignored;
        if (fs::is_regular_file(candidate, ignored) && access(candidate.c_str(), X_OK) == 0) {
            return candidate;
        }
    }
    throw Error("there is no program named {0} in PATH.\nGive its path, such as ./{0}.",
                shown(name));
}

bool TargetSpec::names_input_in_command() const {
    return std::ranges::any_of(command, [](const std::string& argument) {
        return argument.find("@@") != std::string::npos;
    });
}

bool TargetSpec::shares_input_path() const {
    const fs::path path = fs::path(input_file).lexically_normal();
    return !path.empty() &&
           (path.is_absolute() || *path.begin() == ".." || !working_folder.empty());
}

const char* TargetSpec::variable(std::string_view name) const {
    const std::string prefix = std::string(name) + '=';
    const char* value = inherits_environment ? std::getenv(std::string(name).c_str()) : nullptr;
    for (const Environment* layer : {&base_environment, &environment}) {
        for (const std::string& entry : *layer) {
            if (entry.starts_with(prefix)) value = entry.c_str() + prefix.size();
        }
    }
    return value;
}

void TargetSpec::judge_status(Outcome& outcome) const {
    if (outcome.kind != Outcome::Kind::exited ||
        std::ranges::count(crash_statuses, static_cast<std::uint32_t>(outcome.status)) == 0)
        return;
    outcome.kind = Outcome::Kind::crashed;
    outcome.crash = {.signal = kExitSignal,
                     .signature = static_cast<std::uint32_t>(outcome.status),
                     .code = outcome.status};
}

fs::path TargetSpec::input_path() const {
    if (shares_input_path()) return shared_input_path();
    if (!input_file.empty()) return fs::path(input_file).lexically_normal();
    const bool needs_dot = !extension.empty() && !extension.starts_with('.');
    return "input" + std::string(needs_dot ? "." : "") + extension;
}

std::string with_input(std::string argument, const std::string& input) {
    for (std::size_t at = 0; (at = argument.find("@@", at)) != std::string::npos;
         at += input.size()) {
        // In @@@ the first is the program's own, as for a file of arguments.
        at += (std::min(argument.find_first_not_of('@', at), argument.size()) - at) % 2;
        argument.replace(at, 2, input);
    }
    return argument;
}

}  // namespace branchfuzz
