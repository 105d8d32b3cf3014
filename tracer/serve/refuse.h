#pragma once

#include <initializer_list>
#include <string_view>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

/// Tells the engine what cannot be done, in the user's terms, and ends this process.
[[noreturn]] void refuse(abi::Channel& channel, std::initializer_list<std::string_view> message);

/// The text of an errno, given as a raw system call returns it.
std::string_view error_text(long result);

}  // namespace branchfuzz::serve
