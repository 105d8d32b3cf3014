/// Progress, warnings and errors, on standard error. Thread-safe.
#pragma once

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

/// On a terminal, replaces the last progress line; elsewhere prints a line.
void show_progress(std::string_view line);
bool log_is_terminal();

}  // namespace branchfuzz
