/// What a program has said of its own failure, at the end of its standard error.
#pragma once

#include <string>
#include <string_view>

namespace branchfuzz {

struct FailureWords {
    enum class Kind : std::uint8_t { none, assertion, library_exception, rust_panic, go_panic };

    Kind kind = Kind::none;
    /// Where in the source it has failed, such as `src/main.rs:7:5`. If several Rust threads have,
    /// it is all their places. For Go it is the first in the program's own logic.
    std::string site;
    /// The site is in a library, or tests only a value that it has been given.
    bool is_site_shared = false;
    /// The first line of a panic's message, or an assertion's expression and function.
    std::string message;
};

FailureWords read_failure_words(std::string_view standard_error);

}  // namespace branchfuzz
