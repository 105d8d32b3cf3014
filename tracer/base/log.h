/// Progress, warnings and errors, on standard error. Thread-safe.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace branchfuzz {

/// Prints `label: message`, with later lines indented under the first.
void log_line(std::string_view label, std::string_view message);

inline void note(std::string_view message) {
    log_line("", message);
}
inline void warn(std::string_view message) {
    log_line("warning", message);
}

/// For what each worker would say.
void warn_once(const std::string& message);

/// On a terminal, replaces the last progress line; elsewhere prints a line.
void show_progress(std::string_view line);
bool log_is_terminal();

/// Until it is called with nothing, `take` gets each message in place of standard error: printable
/// lines, each with its end. Calls of `take` do not overlap, and it must not log.
void divert_log(std::function<void(const std::string&)> take);

}  // namespace branchfuzz
