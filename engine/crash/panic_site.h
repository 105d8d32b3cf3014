#pragma once

#include <string>
#include <string_view>

namespace branchfuzz {

/// Where the end of a Rust or Go program's standard error says that it panicked, such as
/// `src/main.rs:7:5`; empty if it does not say. If several Rust threads did, it is all their
/// places.
std::string panic_site(std::string_view standard_error);

}  // namespace branchfuzz
