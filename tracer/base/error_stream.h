/// Standard error, behind a thread of its own, so that a reader who has stopped reading holds up
/// nobody. Thread-safe.
#pragma once

#include <string_view>

namespace branchfuzz {

/// Returns once the text is written, or once standard error proves to be blocked. A megabyte then
/// waits in memory; more is dropped, and a line says so later.
void write_to_stderr(std::string_view text);

/// Whether text from earlier still waits.
bool stderr_is_blocked();

/// For the end of the process: gives a slow reader a second to take what waits.
void flush_stderr();

}  // namespace branchfuzz
