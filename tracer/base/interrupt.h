#pragma once

#include <exception>

namespace branchfuzz {

/// Thrown by work that the user has asked to end.
class Interrupted : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// Makes SIGINT, SIGTERM and SIGHUP ask for an orderly end, and a closed pipe an error like any
/// other.
void catch_interrupts();

bool interrupt_requested();

inline void throw_if_interrupted() {
    if (interrupt_requested()) throw Interrupted();
}

}  // namespace branchfuzz
