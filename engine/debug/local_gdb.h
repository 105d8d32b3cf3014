/// The user's own gdb, on the user's terminal.
#pragma once

#include <filesystem>
#include <functional>

#include "engine/debug/gdb_link.h"

namespace branchfuzz {

/// Throws an Error if PATH has none.
std::filesystem::path find_gdb();

/// Starts it, has `serve` answer it over a socket that only this user can reach, and waits for its
/// end.
void run_gdb(const std::filesystem::path& gdb, const std::function<void(GdbLink&)>& serve);

}  // namespace branchfuzz
